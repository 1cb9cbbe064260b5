#!/bin/sh
set -eu

cat >answer.c <<'END'
#include <stdio.h>
int twice(int number) { return 2 * number; }
int main(void) { printf("answer %d\n", twice(21)); }
END
gcc -g -o answer answer.c
./answer
gdb -batch -ex 'break twice' -ex run -ex 'print number' ./answer | tail -n 1
strace -qq -a 0 -e trace=write ./answer >/dev/null
