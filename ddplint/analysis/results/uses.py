"""Which uses of a result raise."""

from typing import Literal

from ddplint.analysis.results.shapes import Shape

Use = Literal["read", "attribute", "index", "unpack", "iterate", "compute", "pass"]
_PYTHON_TYPES = {"tuple": tuple, "list": list, "dict": dict, "none": type(None)}


def failure(shape: Shape, use: Use, detail: object) -> str | None:
    """Words the use if it raises. `detail` is the attribute, the index (`tuple` for several) or the targets' count."""
    plain = _PYTHON_TYPES.get(shape.kind)
    if use == "attribute" and isinstance(detail, str):
        of_dict = shape.kind == "tensor" and detail in ("keys", "items", "get", "pop", "update")
        return f"reads `.{detail}`" if of_dict or (plain and not hasattr(plain, detail)) else None
    if use == "index" and isinstance(detail, str):
        may_hold = shape.kind in ("object", "unknown", "dict") and (shape.keys is None or detail in shape.keys)
        return None if may_hold else f"looks up {detail!r}"
    if use == "index":
        wrong = (isinstance(detail, int) and shape.keys) or (detail is tuple and plain) or shape.kind == "none"
        return "indexes it by position" if wrong else None
    if use == "unpack" and (shape.kind in ("tensor", "none", "dict") or shape.length not in (None, detail)):
        return f"unpacks it into {detail} values"
    return "computes with it as a tensor" if use == "compute" and plain else None
