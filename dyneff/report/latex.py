"""Any text as LaTeX source that pdflatex sets with no package."""

import re
import unicodedata

_MATH = {"→": "rightarrow", "≤": "leq", "≥": "geq", "±": "pm", "×": "times", "≈": "approx", "·": "cdot", "λ": "lambda"}
_SIGNS = (
    {sign: "\\" + sign for sign in "{}$&#_%"}
    # After the end of a row, a bare [ or * would be read as its argument.
    | {sign: "{" + sign + "}" for sign in "[]*"}
    | {sign: f"$\\{name}$" for sign, name in _MATH.items()}
    | {sign: f"$\\{unicodedata.name(sign).split()[-1].lower()}$" for sign in "αβγδεζηθικμνξπρστυφχψω"}
    | {sign: f"$\\{unicodedata.name(sign).split()[-1].title()}$" for sign in "ΓΔΘΞΠΣΦΨΩ"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
    }
)
_NATIVE = "ßøØæÆœŒłŁ–—‘’“”…"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"


def latex_text(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", "".join(map(_sign, text)))
    return re.sub(r"(?<![^ (])-(?=\d+\.\d)", "$-$", escaped)


def _sign(sign: str) -> str:
    """A character that LaTeX's own fonts lack would stop it, so it is given by its code point."""
    if sign in _SIGNS:
        return _SIGNS[sign]
    parts = unicodedata.normalize("NFD", sign)
    accented = sign < "\u0180" and len(parts) == 2 and parts[0].isascii() and parts[1] in _ACCENTS
    if sign.isascii() or sign in _NATIVE or accented:
        return sign
    return f"(U+{ord(sign):04X})"
