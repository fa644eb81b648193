"""What martsync prints of itself for editors, man and shells."""

import re
import subprocess

import jsonschema
import pytest
import yaml

from tests.harness.run import REPOSITORY


@pytest.fixture
def schema(folder):
    printed = folder.run("schema").expect(0).json
    jsonschema.Draft7Validator.check_schema(printed)
    return jsonschema.Draft7Validator(printed)


def as_json(text):
    """As an editor reads it: with YAML 1.2, a date is text."""

    def plain(node):
        if isinstance(node, dict):
            return {str(key): plain(value) for key, value in node.items()}
        return (
            [*map(plain, node)]
            if isinstance(node, list)
            else str(node)
            if hasattr(node, "year")
            else node
        )

    return plain(yaml.safe_load(text))


def test_the_schema_takes_every_example(schema):
    texts = [path.read_text() for path in REPOSITORY.glob("examples/**/*.yaml")]
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        texts += re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.S | re.M)
    projects = [as_json(re.sub(r"\$\{[^}]*\}", "x", text)) for text in texts]
    whole = [it for it in projects if it.keys() & schema.schema["properties"].keys()]
    assert len(whole) > 20
    assert [error.message for it in whole for error in schema.iter_errors(it)] == []


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("tables: {shop.t: {changes: Compare, history: yes, key: id, indexes: [[id], id]}}", True),
        ("tables: {shop.t: {changes: '${HOW:-auto}', mask: {a: redact}}}", True),
        ("tables: {shop.t: {changes: often}}", False),
        ("tables: {shop.t: {histroy: true}}", False),
        ("tables: {shop.t: {mask: {a: {with: blur}}}}", False),
        ("tables: {shop.t: {rename: [a]}}", False),
        ("models: {m.m: {sql: select 1, checks: [{uniq: a}]}}", False),
        ("alerts: {email: {smpt: x}}", False),
        ("schedules: {every: 1h}", False),
    ],
)
def test_the_schema_and_the_program_agree(folder, schema, text, valid):
    text = "sources: {shop: shop.db}\n" + text
    folder.write(text)
    assert schema.is_valid(yaml.safe_load(text)) == valid
    assert (folder.run("status").status != 2) == valid


def test_the_manual_page_has_every_command_and_option(folder):
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"],
        text=True,
        capture_output=True,
        check=True,
        input=folder.run("manual").expect(0).stdout,
    )
    assert shown.stderr == ""
    for words in (
        "--config FILE",
        "--allow-deletes",
        "--tolerance PERCENT",
        "martsync query 'select count",
    ):
        assert words in shown.stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("s", "sync status serve schema"),
        ("sync --a", "--allow-deletes --accept-columns"),
        ("-c my.yaml verify --r", "--repair"),
        ("query --format ", "text json csv"),
        ("sync --format ", "text json"),
        ("push till.t ", ""),
    ],
)
def test_bash_completes(folder, typed, offered):
    script = 'COMP_WORDS=(martsync "$@"); COMP_CWORD=$#; _martsync; echo "${COMPREPLY[@]}"'
    command = [
        "bash",
        "-c",
        folder.run("completion").expect(0).stdout + script,
        "-",
        *typed.split(" "),
    ]
    assert subprocess.check_output(command, text=True).strip() == offered
