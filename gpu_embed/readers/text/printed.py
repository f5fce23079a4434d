"""Edges that are written as Python prints them, rewritten as plain fields."""

import re

_VALUE = rb"'%b': (?:np\.\w+\()?(?:'([^'\n]*)'|([^,)}\n]+))"
_WEIGHT, _RELATION = (re.compile(_VALUE % key) for key in (b"weight", b"(?:relation|type)"))
_ITEM = rb"""(?:'[^'"\n]*'|"[^"\n]*"|[\d.e+-]+)"""


def without_reprs(data: bytearray) -> bytearray:
    start = re.match(rb"(?:#.*\n|\n)*+", data)
    first = data[start.end() if start else 0 :][:4096].partition(b"\n")[0].rstrip()
    if re.fullmatch(rb"[(\[]%b(, ?%b)+[)\]],?" % (_ITEM, _ITEM), first):
        plain = re.sub(rb"(?m)^[(\[](.*)[)\]],? *$", rb"\1", data)
        return bytearray(re.sub(rb"""("[^"\n]*")|'([^'\n]*)'""", lambda text: text[1] or b'"%b"' % text[2], plain))
    if first.endswith(b"}") and (found := re.fullmatch(rb"[^{]+([\s,;|])[^{]+\1\{('.*)?\}", first)):
        return _without_dicts(data, bytes(found[1]))
    return data


def _without_dicts(data: bytearray, sign: bytes) -> bytearray:
    """NetworkX ends each line with the edge's attributes, such as {'weight': 3}. Its relation and weight are kept."""
    lines = re.compile(rb"(?<=%b)\{(?:'.*)?\} *(?=\n)" % re.escape(sign))
    related = all(_RELATION.search(each[0]) for each in lines.finditer(data))

    def fields(attributes: re.Match[bytes]) -> bytes:
        weight, relation = _WEIGHT.search(attributes[0]), related and _RELATION.search(attributes[0])
        return (b'"%b"%b' % (relation[1] or relation[2], sign) if relation else b"") + (
            weight[1] or weight[2] if weight else b"1"
        )

    return bytearray(lines.sub(fields, data))
