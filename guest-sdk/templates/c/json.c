#include "json.h"

#include <stdlib.h>
#include <string.h>

static bool among(uint8_t byte, const char *set) { return byte != 0 && strchr(set, byte) != NULL; }

static uint8_t *skip(uint8_t *at, const uint8_t *end, const char *set) {
    while (at < end && among(*at, set))
        at++;
    return at;
}

// Past the value, or the member's name, that starts here.
static uint8_t *past_value(uint8_t *at, const uint8_t *end) {
    bool quoted = false;
    for (size_t depth = 0; at < end; at++) {
        if (quoted && *at == '\\' && at + 1 < end)
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            continue;
        else if (depth == 0 && among(*at, ",:}] \t\r\n"))
            break;
        else if (among(*at, "{["))
            depth++;
        else if (among(*at, "}]"))
            depth--;
    }
    return at;
}

text_t json_member(text_t object, const char *name) {
    if (object.len == 0 || object.ptr[0] != '{')
        return TEXT("");
    const uint8_t *end = object.ptr + object.len;
    for (uint8_t *at = object.ptr + 1; (at = skip(at, end, ", \t\r\n")) < end && *at == '"';) {
        uint8_t *past_key = past_value(at, end);
        text_t key = json_text((text_t){at, past_key - at});
        uint8_t *value = skip(past_key, end, ": \t\r\n");
        at = past_value(value, end);
        if (key.len == strlen(name) && memcmp(key.ptr, name, key.len) == 0)
            return at == value || *value == 'n' ? TEXT("") : (text_t){value, at - value};
    }
    return TEXT("");
}

bool json_is_empty(text_t object) { return memchr(object.ptr, '"', object.len) == NULL; }

// The UTF-16 unit of the \u escape that starts here, or -1.
static long unit_at(const uint8_t *at, const uint8_t *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    char digits[5] = {0};
    memcpy(digits, at + 2, 4);
    return strtol(digits, NULL, 16);
}

static uint8_t *put_utf8(uint8_t *out, long point) {
    static const uint8_t marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = marks[more] | point >> 6 * more;
    while (more-- > 0)
        *out++ = 0x80 | (point >> 6 * more & 0x3f);
    return out;
}

text_t json_text(text_t string) {
    if (string.len < 2 || string.ptr[0] != '"')
        return TEXT("");
    // No escape is shorter than what it stands for.
    uint8_t *start = calloc(string.len, 1), *out = start;
    if (start == NULL)
        abort();
    const uint8_t *end = string.ptr + string.len - 1;
    for (const uint8_t *at = string.ptr + 1; at < end;) {
        long point = unit_at(at, end);
        if (point >= 0) {
            at += 6;
            long low = unit_at(at, end);
            if (point >> 10 == 0x36 && low >> 10 == 0x37) {
                point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
                at += 6;
            }
            // Half of a surrogate pair is no character.
            out = put_utf8(out, point >> 11 == 0x1b ? 0xfffd : point);
        } else if (*at == '\\') {
            static const char letters[] = "bfnrt";
            *out++ = among(at[1], letters) ? "\b\f\n\r\t"[strchr(letters, at[1]) - letters] : at[1];
            at += 2;
        } else {
            *out++ = *at++;
        }
    }
    return (text_t){start, out - start};
}

void json_escape(FILE *out, text_t text) {
    for (size_t at = 0; at < text.len; at++) {
        uint8_t byte = text.ptr[at];
        if (byte < 0x20 || byte == '"' || byte == '\\')
            fprintf(out, "\\u%04x", byte);
        else
            fputc(byte, out);
    }
}
