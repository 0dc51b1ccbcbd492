import ast
import re
import tomllib
from pathlib import Path
from string import Formatter

import pytest
from jinja2 import Environment

import medmagi
from medmagi.core.language import japanese_messages, language_of

PACKAGE = Path(medmagi.__file__).parent
REFUSAL = re.compile(
    "(Medmagi|Input|Store|Source|Model)Error|BadArgument|Stopped|Fault|Gap|_TooMuch"
    "|checked_text|checked_url"
)


def placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.slow
def test_every_message_has_a_japanese_form_with_the_same_placeholders():
    said = {
        node.args[0].value
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "say"
        and isinstance(node.args[0], ast.Constant)
    }
    japanese = japanese_messages()
    assert len(said) > 100
    assert said - japanese.keys() == set()
    assert [text for text in said if placeholders(text) != placeholders(japanese[text])] == []


def test_every_japanese_message_is_used():
    """Some reach `say` through a variable or a template, so any whole string counts as a use."""
    strings = {
        node.value
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant)
    }
    for path in PACKAGE.rglob("*.html"):
        tokens = Environment().lex(path.read_text("utf-8"))
        strings |= {ast.literal_eval(text) for _, kind, text in tokens if kind == "string"}
    # A registered trial's state is the registry's own word, so no code spells it.
    labels = (PACKAGE / "core/locales/ja/labels.toml").read_text("utf-8")
    states = tomllib.loads(labels.split("# The state of a registered trial.")[1])
    assert sorted(japanese_messages().keys() - strings - states.keys()) == []


def test_every_prompt_exists_in_both_languages_with_the_same_placeholders():
    def prompts(language):
        return {
            path.name: set(re.findall(r"\$\{?([a-z_]+)", path.read_text("utf-8"))) - {"language"}
            for path in (PACKAGE / "core/prompts" / language).iterdir()
        }

    assert prompts("en") == prompts("ja") != {}


@pytest.mark.parametrize(
    ("text", "language"),
    [("SGLT2 inhibitorは有効?", "ja"), ("胃癌", "ja"), ("Is 葛根湯 effective for colds?", "en")],
)
def test_language_of(text, language):
    assert language_of(text) == language


def refusals_in_english(source):
    """Words that reach one of our errors without `say`: directly, by a name or by a helper."""
    tree = ast.parse(source)
    constants = assignments(tree.body) | returned(tree.body)
    return {
        words
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for call in ast.walk(function)
        if REFUSAL.fullmatch(called(call))
        for argument in call.args
        for words in unsaid(argument, constants | assignments(ast.walk(function)))
    }


def unsaid(node, names):
    if isinstance(node, ast.Constant) and re.search(r"[a-z]{2} |\b [a-z]{2}", str(node.value)):
        yield node.lineno, node.value
    parts = [] if isinstance(node, ast.Call | ast.Subscript) else ast.iter_child_nodes(node)
    if isinstance(node, ast.Name):
        parts = names.pop(node.id, [])
    elif called(node) == "say":
        parts = [keyword.value for keyword in node.keywords]
    elif called(node):
        parts = names.pop(called(node), [])
    for part in parts:
        yield from unsaid(part, names)


def called(node):
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""


def returned(nodes):
    return {
        node.name: [each for each in ast.walk(node) if isinstance(each, ast.Return)]
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    }


def assignments(nodes):
    values = {}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            values.setdefault(node.targets[0].id, []).append(node.value)
    return values


@pytest.mark.slow
def test_every_refusal_goes_through_say():
    found = {
        f"{path.relative_to(PACKAGE)}:{line}": text
        for path in PACKAGE.rglob("*.py")
        for line, text in refusals_in_english(path.read_bytes())
    }
    assert found == {}


@pytest.mark.parametrize(
    "body",
    [
        "raise InputError('It is bad.')",
        "raise StoreError(f'{path} is bad.')",
        "message = 'It is bad.' if path else ''; raise InputError(message)",
        "raise InputError(say('Bad.') + FIX)",
        "raise InputError(why())\ndef why(): return 'It is bad.'",
        "raise InputError(say('Bad: {why}', why='it is empty'))",
    ],
)
def test_a_refusal_in_english_alone_is_noticed(body):
    assert refusals_in_english(f"FIX = 'Mend it now.'\ndef read(path): {body}")
