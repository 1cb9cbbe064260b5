# The manual pages and the completions, against what the binary itself says.

load ../lib/harness

SHARE=$BUILD_DIR/share

# in_bash WORD...: what bash offers for the last word.
in_bash() {
    bash -c 'source "$0"; COMP_WORDS=(agentsbx "$@") COMP_CWORD=$#; _agentsbx; echo "${COMPREPLY[*]}"' \
        "$SHARE/agentsbx.bash" "$@"
}

@test "the manual pages are well formed, and hold every command, flag and key" {
    local command flag key
    mandoc -T lint -W warning "$SHARE"/agentsbx{.8,-policy.5} | { ! grep -v 'missing date'; }
    mandoc -T ascii "$SHARE/agentsbx.8" | sed 's/.\x08//g' >page
    assert_contains "$(in_bash '')" create exec try setup doctor
    for command in $(in_bash ''); do
        sed -n "/^   $command\b/,/^   [a-z]/p" page >section
        [[ -s section ]]
        for flag in $("$AGENTSBX" "$command" --help | grep -oE '^ +(-., )?--[a-z0-9-]+' | grep -o -- '--.*'); do
            assert_contains "$(in_bash "$command" -) " "$flag "
            [[ $flag == --help ]] || assert_contains "$(<section)" "$flag"
        done
    done
    mandoc -T ascii "$SHARE/agentsbx-policy.5" | sed 's/.\x08//g' >page
    assert_contains "$(in_bash --set '')" timeout= allow= on-violation=
    for key in $(in_bash --set ''); do
        grep -qE "^ +${key%=}\b" page
    done
}

@test "bash completes commands, flags and values, after other flags too" {
    assert_equal "$(in_bash --root /run --set timeout = 1s doc)" doctor
    assert_equal "$(in_bash --profile = stri)" strict
    assert_equal "$(in_bash --debug setup --config x pod)" podman
    assert_equal "$(in_bash setup docker --ap)" --apply
    assert_equal "$(in_bash try -- ls --)" ''
}

@test "zsh completes commands, flags and values at a real prompt" {
    cp "$SHARE/agentsbx.zsh" _agentsbx
    cat >.zshrc <<'END'
fpath=($PWD $fpath) PS1='ready> '
autoload compinit && compinit -u -D
agentsbx() { echo "ran: ${(j:,:)@}" }
END
    ZDOTDIR=$WORK TERM=xterm run -0 terminal expect='ready> ' \
        send=$'agentsbx --prof\tstri\t--set exec-t\t1s setu\t--ap\tpod\t; exit\n' -- zsh -d -i
    assert_contains "$output" 'ran: --profile=strict,--set,exec-timeout=1s,setup,--apply,podman'
}

@test "each message on the troubleshooting page is one of the runtime's" {
    local piece
    sed -n '/^## The engine or/q; s/^| `\([^`]*\)` |.*/\1/p' \
        "$BATS_TEST_DIRNAME/../../docs/troubleshooting.md" | sed 's/ … /\n/g' >pieces
    assert_contains "$(<pieces)" 'is beyond the ceiling of' 'would be lost'
    while read -r piece; do
        grep -qF -e "$piece" "$AGENTSBX" || fail "not in the binary: $piece"
    done <pieces
}
