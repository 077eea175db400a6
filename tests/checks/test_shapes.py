"""What a `forward` returns in each mode."""

import ast
import marshal
import subprocess
import sys
from textwrap import dedent, indent

import pytest
from astroid.manager import AstroidManager

from ddplint.analysis.results.forwards import mode_shapes
from ddplint.analysis.results.shapes import Shape
from ddplint.analysis.results.uses import failure

from .harness import lint

MODEL = """\
import torch
from torch import nn
from .parts import Decoder, postprocess

def losses(x):
    return {{"box": x.sum(), "class": x.mean()}}

class Net(nn.Module):
    def __init__(self, criterion):
        self.head = nn.Linear(2, 2)
        self.memory = nn.LSTM(2, 2)
        self.decoder = Decoder()
        self.criterion, self.entropy = criterion, nn.CrossEntropyLoss()

    def forward_train(self, x):
        return dict(loss=x.sum())

    def forward_test(self, x):
        return [postprocess(row) for row in x]

    def forward_head(self, x):
        return (x, x) if self.training else self.head(x)

    def forward(self, x, labels=None):
{}
"""
TENSOR, PAIR, SINGLE = Shape("tensor"), Shape("tuple", 2), Shape("object", origin="the result of `self.decoder`")


def keys(*names):
    return Shape("dict", keys=tuple(sorted(names)))


def source_with(body):
    return MODEL.format(indent(dedent(body).strip(), " " * 8))


def shapes_of(body):
    text = source_with(body)
    return next(iter(mode_shapes(ast.parse(text), text)), None)


@pytest.mark.parametrize(
    ("body", "train", "evaluation"),
    [
        ("if self.training:\n  return x, x\nelse:\n  return self.head(x)", PAIR, TENSOR),
        ("if not self.training:\n  return torch.relu(x)\nreturn {'loss': x}", keys("loss"), TENSOR),
        ("return self.head(x).mean() if self.training else (x, x, x)", TENSOR, Shape("tuple", 3)),
        ("if self.training is False:\n  return x, x\nreturn x / 2", TENSOR, PAIR),
        ("if self.training:\n  out = x, x\nelse:\n  out = [x]\nreturn out", PAIR, Shape("list", 1)),
        ("out = self.head(x)\nif self.training:\n  out = out, x\nreturn out", PAIR, TENSOR),
        ("out = (x,)\nif self.training:\n  return (x,) + out\nreturn out", PAIR, Shape("tuple", 1)),
        ("out = {'y': x}\nif self.training:\n  out['loss'] = x\nreturn out", keys("y", "loss"), keys("y")),
        ("if self.training:\n  return losses(x)", keys("box", "class"), Shape("none")),
        ("learning = self.training\nreturn (x, x) if learning else self.head(x)", PAIR, TENSOR),
        ("y = self.decoder(x)\nreturn (y, x) if self.training else y", PAIR, SINGLE),
        ("if self.training:\n  return self.forward_train(x)\nreturn self.forward_test(x)", keys("loss"), Shape("list")),
        ("return self.forward_head(x)", PAIR, TENSOR),
        ("y = x[0] if labels else self.decoder(x)\nreturn (y, x) if self.training else y", PAIR, Shape("object")),
        ("if self.training:\n  return (x,) * 2\nreturn [x] * 2", PAIR, Shape("list", 2)),
        ("if self.training:\n  return x, x\nwith torch.no_grad():\n  return self.head(x)", PAIR, TENSOR),
        ("if self.training:\n  if labels is None:\n    raise ValueError\n  return x, x\nreturn x - 1", PAIR, TENSOR),
        ("if self.training:\n  return x, x\nout = {}\nout.update(x)\nreturn out", PAIR, Shape("dict")),
    ],
)
def test_the_mode_alone_decides(body, train, evaluation):
    found = shapes_of(body)
    assert (found.train, found.eval, found.certain) == (train, evaluation, True)


@pytest.mark.parametrize(
    ("body", "train", "evaluation"),
    [
        ("if self.training and self.aux:\n  return x, x\nreturn self.head(x)", PAIR, TENSOR),
        ("if self.training or labels is None:\n  return self.head(x)\nreturn x, x", TENSOR, PAIR),
        ("if labels:\n  return self.decoder(x)\nreturn (x, x) if self.training else self.head(x)", PAIR, TENSOR),
    ],
)
def test_something_else_decides_too(body, train, evaluation):
    found = shapes_of(body)
    assert (found.train, found.eval, found.certain) == (train, evaluation, False)


@pytest.mark.parametrize(
    "body",
    [
        "return self.head(x)",
        "if not self.training:\n  return x\nreturn x * torch.rand_like(x)",
        "if self.training:\n  x = torch.dropout(x)\nreturn x, x",
        "out = [x]\nfor part in x:\n  out.append(part)\nreturn out if self.training else [x, x]",
        "if self.training:\n  x = x + 1\nreturn (x, x) if labels else self.head(x)",
        "return (x, x) if self.training else self.forward(x)",
        "y = None\nif self.training and y is not None:\n  return y\nreturn self.head(x)",
        "return (x, x) if self.decoder.training else self.head(x)",
        "return super().forward(x) if self.training else (x, None)",
        "if self.training:\n  yield x\n  return x, x\nreturn self.head(x)",
        "return self.decoder(x, labels) if self.training else self.decoder(x)",
        "return self.decoder(x) if self.training else x",
        "y = self.decoder(x)\nif self.training:\n  y = postprocess(y, self.rate)\nreturn y",
        "y = self.decoder(x)\nreturn y if self.training else y.softmax(-1)",
        "y = self.decoder(x)\nflat = y.flatten(1)\nreturn self.entropy(flat, labels) if self.training else y",
        "return self.head(x) + self.memory(x) if self.training else self.decoder(x)",
        "if self.training and self.saves:\n  return postprocess(self.decoder, x, labels)\nreturn self.decoder(x)",
        "y = []\nif not self.training:\n  return y @ x\nreturn self.head(x)",
    ],
)
def test_results_that_are_alike_give_nothing(body):
    assert shapes_of(body) is None


def test_no_import_is_followed():
    before = AstroidManager.ast_from_module_name
    for module, name in (("token", "tok_name"), ("keyword", "kwlist")):
        found = shapes_of(f"from {module} import {name}\nreturn (x, x) if self.training else {name}")
        assert found.eval.kind == "unknown"
    assert AstroidManager.ast_from_module_name is before


@pytest.mark.parametrize(
    ("body", "train", "evaluation"),
    [
        ("return (x, x) if self.training else self.memory(x)", "a tuple of 2", "the result of `self.memory`"),
        ("return (x, x) if self.training else torch.max(x, 1)", "a tuple of 2", "the result of `torch.max`"),
        ("return {'loss': x.sum()} if self.training else x[0]", "a dict with 'loss'", "`x[0]`"),
        (
            "y = self.decoder(x)\nif self.training:\n  found = self.criterion(y, labels)\n  return found\nreturn y",
            "the result of `self.criterion`",
            "the result of `self.decoder`",
        ),
        (
            "y = self.head(x)\nif self.training:\n  y = self.criterion(y, labels)\nreturn y",
            "the result of `self.criterion`",
            "a tensor",
        ),
        ("y = self.head(x)\nreturn y if self.training else postprocess(y)", "a tensor", "the result of `postprocess`"),
        (
            "boxes, found = self.decoder(x, labels)\nreturn found if self.training else boxes",
            "item 1 of the result of `self.decoder`",
            "item 0 of the result of `self.decoder`",
        ),
    ],
)
def test_an_unknown_arm_is_named_by_its_origin(body, train, evaluation):
    found = shapes_of(body)
    assert (found.train.describe(), found.eval.describe(), found.certain) == (train, evaluation, False)


def test_each_forward_has_its_scope_and_place():
    forward = "def forward(this, x):\n    return (x, x) if this.training else [x]\n"
    inner = "class Inner:\n" + indent(forward, "    ")
    text = f"{forward}class Outer:\n{indent(inner + forward, '    ')}def build():\n{indent(inner, '    ')}"
    found = mode_shapes(ast.parse(text), text)
    assert sorted((shapes.line, shapes.scope, shapes.test) for shapes in found) == [
        (5, "Outer.Inner.forward", (6, 29, 6, 42)),
        (7, "Outer.forward", (8, 25, 8, 38)),
        (11, "build.Inner.forward", (12, 29, 12, 42)),
    ]


def test_a_shape_holds_plain_values():
    shape = shapes_of("if self.training:\n  return losses(x)").train
    assert Shape(*marshal.loads(marshal.dumps(tuple(shape)))) == keys("box", "class")


@pytest.mark.parametrize(
    ("shape", "use", "detail", "action"),
    [
        (PAIR, "attribute", "mean", "reads `.mean`"),
        (TENSOR, "attribute", "items", "reads `.items`"),
        (keys("loss"), "index", "logits", "looks up 'logits'"),
        (keys("loss"), "index", 0, "indexes it by position"),
        (PAIR, "index", tuple, "indexes it by position"),
        (PAIR, "unpack", 3, "unpacks it into 3 values"),
        (Shape("none"), "compute", None, "computes with it as a tensor"),
    ],
)
def test_a_use_fails_only_on_a_known_structure(shape, use, detail, action):
    assert failure(shape, use, detail) == action
    assert failure(SINGLE, use, detail) is None
    assert failure(Shape("unknown"), use, detail) is None


@pytest.mark.parametrize(
    "body",
    [
        "if self.training and self.rate:\n  x = self.decoder(x)\nreturn x, self.head(x)",
        "if not self.training:\n  return x\nkept = torch.rand(len(x)) > self.rate\nreturn x.div(self.rate) * kept",
    ],
)
def test_astroid_is_imported_only_when_needed(body):
    text = source_with(body)
    program = f"""
import ast, sys
from ddplint.analysis.results.forwards import mode_shapes
print(mode_shapes(ast.parse({text!r}), {text!r}), "astroid" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[] False"


def test_the_note_names_both_shapes_on_the_test():
    text = source_with("y = self.head(x)\nif self.training:\n  return {'loss': y}\nreturn y, x")
    ((_, note),) = lint({"net.py": text})
    assert text.splitlines()[note.location.line - 1].strip() == "if self.training:"
    assert note.message.startswith("`Net.forward` returns a dict with 'loss' in train mode but a tuple of 2 in eval")
    assert (note.code, note.scope) == ("DDP202", "Net.forward")
