"""What is masked, what is left alone, and that masking reaches every table."""

import json

import pytest
from builders import event, load_one, messages, process_name, span, trace_text

from reportgen.model.secrets import is_secret_name, mask_text

SECRET = "hunter2"


def stored_text(run):
    return json.dumps({name: table.to_pylist() for name, table in run.tables.items()})


@pytest.mark.parametrize(
    "template",
    [
        "app --password {} --verbose",
        "app --api-key={} input",
        "app -Ddb.password={}",
        "DB_PASS={} app",
        "train.py hub.token={}",
        "curl -H 'Authorization: Bearer {}' host",
        'curl -H "X-Api-Key:{}" host',
        "curl -u bob:{} host",
        "curl -ubob:{} host",
        "postgres://bob:{}@db/main",
        "https://host/file?page=2&access_token={}&size=1",
        "https://host/file?sig={}",
        "https://hooks.slack.com/services/{}",
        "sh -c 'mysql -uroot -p{} main'",
        "sshpass -p {} ssh host",
    ],
)
def test_only_the_value_is_masked(template):
    assert mask_text(template.format(SECRET)) == template.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "app '--password=two hunter2'",
        'app --password "two hunter2"',
        r"app --password two\ hunter2",
        'app --password=a"hunter2"',
        'curl -H "Cookie: a=1; b=hunter2"',
        'curl -H "Authorization: Digest hunter2"',
        """app --config '{"secret": "two hunter2"}'""",
        "git clone ghp_hunter2hunter2hunter2",
        "app aB3dE6gH9hunter2Jk4Mn7Pq1St8Vw5Yz",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2",
    ],
)
def test_the_whole_value_is_masked(text):
    assert SECRET not in mask_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "serve --max-tokens 512 --tokenizer gpt2",
        "app --no-auth input.txt",
        "app --key-size 128 --sort-key=name --token-file /run/token",
        "chromium --pseudonymization-salt-handle=7,i,1669",
        "ssh -p 22 host",
        "git show 0123456789abcdef0123456789abcdef01234567",
        "https://host:8080/auth/login?page=2",
        "Session::run(Token const&) -O2 x",
        "perf record -e sched:sched_switch -- /opt/Build2024/SomeLongFolderName/app",
    ],
)
def test_harmless_text_stays(text):
    assert mask_text(text) == text


def test_secret_names():
    secret = [
        "HF_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "PGPASSWORD",
        "MYSQL_PWD",
        "apiKey",
        "SENTRY_DSN",
    ]
    harmless = ["PATH", "PWD", "AUTHOR", "TOKENIZERS_PARALLELISM", "cpu-signature", "frame_token"]
    assert [name for name in secret + harmless if is_secret_name(name)] == secret


@pytest.mark.parametrize(
    "args",
    [
        {"password": SECRET},
        {"password": 1234567},
        {"env": {"GITHUB_TOKEN": SECRET}},
        {"env": [f"GITHUB_TOKEN={SECRET}"]},
        {"credentials": {"value": SECRET}},
        {"argv": ["app", "--token", SECRET, "input"]},
        {"argv": ["curl", "-u", f"bob:{SECRET}"]},
        {"argv": ["mysql", f"-p{SECRET}"]},
        {"headers": [f"X-Auth: {SECRET}"]},
        {"url": f"https://host/a?token={SECRET}"},
        {"data": f"password={SECRET}"},
        {"data": f"ghp_{SECRET * 3}"},
    ],
    ids=str,
)
def test_event_arguments(tmp_path, args):
    text = stored_text(load_one(tmp_path, trace_text([span("f", 0, 1, args=args | {"n": "kept"})])))
    assert SECRET not in text
    assert "1234567" not in text
    assert "kept" in text


def test_arguments_too_deep_to_search_are_masked_whole(tmp_path):
    text = trace_text([span("f", 0, 1, args={"token": "DEEP"})])
    run = load_one(tmp_path, text.replace('"DEEP"', "[" * 900 + f'"{SECRET}"' + "]" * 900))
    assert SECRET not in stored_text(run)


def test_names_and_settings_are_masked_unless_asked_for(tmp_path):
    events = [
        process_name(100, f"app --token {SECRET}"),
        span(f"GET /a?api_key={SECRET}", 0, 1),
        event("i", f"mysql -p{SECRET}", 1),
    ]
    settings = {"argv": ["app", f"--password=two {SECRET}"], "env": {"HF_TOKEN": SECRET, "TZ": "b"}}
    text = trace_text(events, **settings)
    run = load_one(tmp_path, text)
    assert SECRET not in stored_text(run)
    assert run["diagnostics"]["count"].to_pylist() == [5]
    assert stored_text(load_one(tmp_path, text, show_secrets=True)).count(SECRET) == 5


def test_a_run_without_secrets_has_no_note(tmp_path):
    events = [span("f", 0, 1, args={"frame_token": "BFBF8E32", "tokens": 5, "key_count": "3"})]
    assert not messages(load_one(tmp_path, trace_text(events, **{"cpu-signature": 10489617})))
