#include "base/base64.h"
#include "conformance/unit/test.h"
#include "proxy/mask.h"

#define VALUE "sk-abab/abab+Zq7"
#define STARS "****************"

static const char *masked(struct spellings *spellings, const char *text, size_t first, size_t step)
{
    struct mask mask = {.spellings = spellings};
    struct bytes out = {0};

    for (size_t size = first, left = strlen(text); left; text += size, left -= size, size = step) {
        size = size < left ? size : left;
        mask_feed(&mask, text, size, size == left, &out);
    }

    const char *shown = arena_strdup(out.data);
    mask_reset(&mask);
    bytes_free(&out);
    return shown;
}

TEST(no_split_passes_more_than_three_bytes_or_changes_other_text)
{
    static const char text[] = "a sk-abab/ " VALUE VALUE " sk-ab",
                      all[] = "a sk-abab/ " STARS STARS " sk-ab";
    struct spellings spellings = {0};

    spellings_add(&spellings, VALUE);
    for (size_t first = 1; first < sizeof(text); first++) {
        for (size_t step = 1; step < sizeof(text); step++) {
            spellings.waits = 0;

            const char *shown = masked(&spellings, text, first, step);
            assert_int_equal(strlen(shown), strlen(text));
            for (size_t at = 0, start = strcspn(all, "*"); text[at]; at++)
                if (shown[at] != all[at])
                    assert_true(all[at] == '*' && (at - start) % strlen(VALUE) < 3);
        }
    }
    spellings_clear(&spellings);
}

TEST(a_value_is_found_at_any_place_and_any_distance_from_another)
{
    struct spellings spellings = {0};

    spellings_add(&spellings, VALUE);
    for (int before = 0; before < 40; before++) {
        for (int between = 0; between < 100; between++) {
            const char *text = arena_printf("%*s" VALUE "%*s" VALUE, before, "", between, "");

            assert_string_equal(masked(&spellings, text, 999, 1),
                                arena_printf("%*s" STARS "%*s" STARS, before, "", between, ""));
        }
    }
    spellings_clear(&spellings);
}

static size_t held_of(struct spellings *spellings, const char *piece)
{
    struct mask mask = {.spellings = spellings};
    struct bytes out = {0};

    mask_feed(&mask, piece, strlen(piece), false, &out);

    size_t held = strlen(piece) - out.size;
    mask_reset(&mask);
    bytes_free(&out);
    return held;
}

TEST(after_four_waits_a_right_guess_looks_like_a_wrong_one)
{
    struct spellings spellings = {0};

    spellings_add(&spellings, VALUE);
    assert_int_equal(held_of(&spellings, "guess sk-x"), 0);
    for (int i = 0; i < 4; i++)
        assert_int_equal(held_of(&spellings, "guess sk-a"), 4);
    spellings_clear(&spellings);
    spellings_add(&spellings, VALUE);
    assert_int_equal(held_of(&spellings, "guess sk-ab"), 5);
    assert_int_equal(held_of(&spellings, "guess sk-ax"), 5);
    assert_int_equal(held_of(&spellings, "data: sk-ab\n\n"), 0);
    spellings_clear(&spellings);
}

TEST(base_64_keeps_only_the_digits_that_other_bytes_share)
{
    struct spellings spellings = {0};

    spellings_add(&spellings, VALUE);
    for (int before = 0; before < 6; before++) {
        const char *pair = arena_printf("%*s" VALUE ":x", before, "");
        const char *shown = masked(&spellings, base64_encode(pair, strlen(pair)), 999, 1);

        assert_true(strspn(shown + strcspn(shown, "*"), "*") >= strlen(VALUE) * 4 / 3 - 1);
    }
    spellings_clear(&spellings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_split_passes_more_than_three_bytes_or_changes_other_text),
        cmocka_unit_test(a_value_is_found_at_any_place_and_any_distance_from_another),
        cmocka_unit_test(after_four_waits_a_right_guess_looks_like_a_wrong_one),
        cmocka_unit_test(base_64_keeps_only_the_digits_that_other_bytes_share),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
