"""What is masked, what is left alone, and that masking reaches every table."""

import json
import random
import shlex
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from builders import event, load_one, messages, process_name, span, trace_text, write_file

import reportgen
from reportgen.model.columns import make_table
from reportgen.model.schema import SCHEMAS, TABLES
from reportgen.model.schema.spec import Masking, Redaction
from reportgen.model.secrets import LogMasker, Masker, is_secret_name, mask_text
from reportgen.model.secrets.masker import NAME_HINT, number_collisions
from reportgen.model.secrets.runs import mask_runs

SECRET = "hunter2"


def stored_text(run):
    return json.dumps({name: table.to_pylist() for name, table in run.tables.items()})


TEMPLATES = [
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
    "password = {}",
    "db.password: {}",
    "PASSWORD := {} user := bob",
    "secret\t=\t{}",
    "password = '{}'",
    'connect(user="bob", password="{}", port=5)',
    "env['API_KEY'] = '{}'",
    ':password => "{}"',
    '{{"password" : "{}", "n": 1}}',
    r'"{{\"password\":\"{}\",\"n\":1}}"',
    r"{{\\\"token\\\": \\\"{}\\\"}}",
    '{{"cmd": "app --password={}", "n": "kept"}}',
    '["app", "--token", "{}", "in"]',
    '[["Accept", "a"], ["Authorization", "{}"]]',
    "[(b'x-api-key', b'{}')]",
    '{{"name": "DB_PASSWORD", "value": "{}"}}, {{"name": "A", "value": "kept"}}',
    '{{"value": "kept", "name": "A"}}, {{"value": "{}", "a": {{"name": "b"}}, "Name": "HF_TOKEN"}}',
    r"{{\"name\":\"DB_PASSWORD\",\"value\":\"{}\"}}",
    "- name: DB_PASSWORD\n  value: {}\n- name: B\n  value: kept",
    "[Env(name='A', value='kept'), Env(name='API_KEY', value='{}')]",
    '<add name="DbPassword" value="{}"/><add name="A" value="kept"/>',
    "<password>{}</password>",
    "Authorization: Basic {} status=200",
    "Proxy-Authorization: {}",
    "https://host/a.js#access_token={}&state=1",
    "f (https://host/a.js?token={}:12:3)",
    "https://host/?next=https%3A%2F%2Fb%2F%3Ftoken%3D{}%26n%3D1",
    "https%3A%2F%2Fbob%3A{}%40host",
    r"https:\/\/bob:{}@host\/a",
    "redis://:{}@host:6379/0,redis://other:6379/@a",
    "smtp://bob@example.org:{}@host",
    "bob:{}@tcp(db:3306)/main",
    "jdbc:oracle:thin:bob/{}@127.0.0.1:1521/main",
    "\x1b[36mpassword\x1b[0m=\x1b[35m{}\x1b[0m \x1b[36muser\x1b[0m=bob",
    "\x1b[32mBearer {}\x1b(B\x1b[m",
    '\x1b[1;34m"api_key"\x1b[0m\x1b[1m:\x1b[0m \x1b[0;32m"{}"\x1b[0m',
]


@pytest.mark.parametrize("template", TEMPLATES)
def test_only_the_value_is_masked(template):
    masked = template.format("***")
    assert mask_text(template.format(SECRET)) == masked
    assert Masker().mask_name(template.format(SECRET)) == masked
    assert mask_text(masked) == masked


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
        "Cookie: a=1; b=hunter2",
        "> cookie: a=1;flag; b=hunter2; c=3",
        "Cookie: *** b=hunter2",
        r'{"Cookie": "a=\"1\"; b=hunter2"}',
        "Set-Cookie: id=hunter2; Path=/",
        "map[Authorization:[Basic hunter2]]",
        'Authorization: Digest username="bob", response="hunter2"',
        "Authorization: Custom hunter2",
        '{"password": "a\\"hunter2"}',
        'password: "never closed hunter2',
        "password = correct horse hunter2",
        shlex.join(["app", "--password=it's hunter2"]),
        shlex.join(["app", "--password", "it's hunter2"]),
        '"credentials": {"a": "hunter2"}',
        "postgres://bob:a/b@hunter2@db",
        "https://hunter2hunter2hunter2:x-oauth-basic@host/repo",
        "KEY_ghp_hunter2hunter2hunter2",
        "\x1b[32mghp_hunter2hunter2hunter2\x1b[0m",
        "\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[Khunter2hunter2hunter2",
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
        "max_tokens=128 eos_token_id=50256 tokenizer=gpt2 token: 17 key=3 ms_per_token=12.5",
        "use_auth=false password=None",
        "http://localhost:5173/@vite/client",
        "http://[::1]:80/a/@b",
        "panic at token.go:1234 in secrets.py:1234",
        "if token == other",
        "docker login --password-stdin host",
        '{"name": "color", "value": "red"}',
        "hf_hub_download_with_retries in sk-learn-benchmarks-new",
    ],
)
def test_harmless_text_stays(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    "name",
    [
        "check_password",
        "Token::next",
        "tokenizer",
        "get_token (auth.py:12)",
        "Token::operator=(Token&&)",
        "-[Keychain setPassword:forAccount:]",
        "-[Login setPassword:sha256:]",
        "User#password= - app/user.rb:12",
        "secret:base64/1",
        "token:next",
        "std::map<Key, Token>::at(Key const&)",
        "decode token: 1234",
        "key=forward",
        "pass: inline",
        "syscalls:sys_enter_add_key",
        "node:internal/cookie:1234:5",
        "session=12/trace.json",
        "Sm90Gemm128x64x32Tn2Cta1Bf16F32K4V2",
        "std::integral_constant<bool, false>::value",
    ],
)
def test_ordinary_names_stay(name):
    assert Masker().mask_name(name) == name


@pytest.mark.parametrize(
    "template",
    [
        'API_KEY = "{}"',
        'API_KEY = "{}',
        'password: str = "{}"',
        'char password[] = "{}";',
        '#define DB_PASSWORD "{}"',
        "'secret' => '{}',",
        "const token = `{}`",
        'set("Authorization", "{}")',
        'get("https://host/?n=1&token={}")',
    ],
)
def test_literals_in_source_are_masked(template):
    assert Masker().mask_source(template.format(SECRET)) == template.format("***")


def test_source_keeps_its_code_and_its_line_numbers():
    code = 'password = read(key)\nif token == "identifier": d = {"token": token}\n'
    code += 'fields = ["password", "username"]; token_kind = "keyword"\n'
    code += 'token = "("; log("wrong password:" + user + " again")\n'
    key = "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----\n"
    assert Masker().mask_source(key + code) == "***\n***\n***\n" + code


@pytest.mark.parametrize(
    "words",
    [
        ["app", "--password", "{}", "in"],
        ["app", "--password={}", "in"],
        ["env", "A_TOKEN={}", "app"],
        ["mysql", "-p{}", "main"],
    ],
)
def test_a_command_keeps_its_words_and_its_secret_is_known_when_printed(words):
    secret = "it's two hunter2"
    given = [word.format(secret) for word in words]
    assert Masker().mask_command(given) == [word.format("***") for word in words]
    assert Masker(commands=[shlex.join(given)]).mask_text(f"got {secret}.") == "got ***."


def test_a_command_inside_a_word_loses_only_its_secret():
    assert Masker().mask_command(["sh", "-c", "app --token=abc in"])[2] == "app --token=*** in"


def test_a_plain_value_of_an_ambiguous_option_is_not_searched_for():
    masker = Masker(commands=["sort --key forward --password password"])
    assert masker.mask_text("forward password=hunter2") == "forward ***=***"


def test_a_log_is_masked_alike_in_pieces():
    lines = ["a", "-----BEGIN PRIVATE KEY-----", "one", "two", "-----END PRIVATE KEY-----", "b"]
    lines += ["- name: DB_PASSWORD", f"  value: {SECRET}", "- name: A", "  value: kept"]
    log = LogMasker(Masker())
    masked = "".join(log.mask(f"{line}\n") for line in lines)
    assert masked.split()[:6] == ["a", "***", "***", "***", "***", "b"]
    assert masked == mask_text("".join(f"{line}\n" for line in lines))
    assert SECRET not in masked


def test_the_vectorised_search_misses_no_name_that_would_be_masked():
    pieces = [part for template in TEMPLATES for part in template.format(SECRET).split()]
    pieces += ["aB3dE6gH9Jk4Mn7Pq1St8Vw5Yz2Cx", "ghp_" + "a" * 16, "-v", "://", "token", "key"]
    pick = random.Random(1).choice
    glue = [" ", "", "=", ":", "\t", '"', ","]
    names = ["".join(pick(pieces) + pick(glue) for _ in range(3)) for _ in range(3000)]
    is_picked = pc.match_substring_regex(pa.array(names), NAME_HINT).to_pylist()
    left = [name for name, picked in zip(names, is_picked, strict=True) if not picked]
    assert 100 < len(left) < 2900
    assert list(map(Masker().mask_name, left)) == left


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


@pytest.mark.slow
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
        {"headers": [["Accept", "a"], ["Authorization", f"Basic {SECRET}"]]},
        {"headers": ["Host", "a", "Cookie", f"a=1; b={SECRET}"]},
        {"headers": [["X-Auth", [SECRET]]]},
        {"spec": {"vars": [{"value": SECRET, "name": "DB_PASSWORD"}]}},
        {"tags": [{"Key": "DB_PASS", "Value": {"stringValue": SECRET}}]},
        {"name": "DB_PASSWORD", "value": 1234567},
        {"body": json.dumps({"inner": json.dumps({"password": SECRET})})},
        {"sshKey": SECRET},
        {"body": rf"https:\/\/bob:{SECRET}@127.0.0.1\/"},
        {"line": f"\x1b[1mpwd\x1b[0m={SECRET}"},
        {"argv": ["app", "--jobs", 4, "--token", SECRET, "--password", 1234567]},
        {f"https://bob:{SECRET}@host": 1},
        {"line": f"first\npassword = {SECRET}"},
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


def test_harmless_pairs_in_arguments_stay(tmp_path):
    args = {"tags": [{"key": "color", "value": "red"}], "columns": ["key", "name", "size"]}
    run = load_one(tmp_path, trace_text([span("f", 0, 1, args=args)]))
    assert json.loads(run["arguments"]["json"][0].as_py()) == args


TEXT_COLUMNS = [
    (table, field.name)
    for table, schema in SCHEMAS.items()
    for field in schema
    if field.type == pa.string()
]
EXEMPT = {
    (name, key)
    for name, table in TABLES.items()
    for key, text in table.text_columns.items()
    if text.masking == Masking.EXEMPT
}


def test_only_columns_that_no_input_chooses_are_exempt():
    assert {TABLES[name].text_columns[key].redaction for name, key in EXEMPT} == {Redaction.KEEP}


@pytest.mark.parametrize(
    "canary", [f"https://bob:{SECRET}@host/a", f"/a?token={SECRET}", "got x9canary"]
)
def test_a_canary_is_masked_in_every_text_column(small_trace, canary):
    (run,) = reportgen.load(small_trace)
    planted = {"later": pa.table({"note": [canary]})}
    for table in dict(TEXT_COLUMNS):
        names = [name for own, name in TEXT_COLUMNS if own == table]
        texts = {name: "x" if (table, name) in EXEMPT else canary for name in names}
        planted[table] = make_table(
            table,
            {
                name: [json.dumps([text]) if name == "json" else text]
                for name, text in texts.items()
            },
        )
    run = replace(
        run.with_tables(**planted), name=canary, labels={canary: canary, "pwd": "x9canary"}
    )
    (masked,) = mask_runs([run])
    found = stored_text(masked) + repr((masked.name, masked.labels))
    assert SECRET not in found
    assert "x9canary" not in found
    assert len(masked["later"]) == 1


def test_names_that_differ_only_in_a_secret_keep_their_own_values(tmp_path):
    def trace(*tokens):
        events = [span(f"GET /a?token={one}", 100 * n, 10 + n) for n, one in enumerate(tokens)]
        events += [event("C", f"db://a:{one}@b", 0, args={"n": n}) for n, one in enumerate(tokens)]
        return write_file(tmp_path / f"{tokens[0]}.json", trace_text(events))

    first, second = reportgen.load(trace("aaaa1", "bbbb2"), trace("cccc3", "dddd4"))
    for run in (first, second):
        assert run["functions"]["name"].to_pylist() == ["GET /a?token=***", "GET /a?token=*** (2)"]
        assert run["counters"]["name"].to_pylist() == ["db://a:***@b", "db://a:***@b (2)"]
    rows = reportgen.analyse([first]).runs[0].tables["functions"]
    assert sorted(rows["self"]) == pytest.approx([10e-6, 11e-6])
    assert mask_runs([first])[0] is first


def test_numbers_avoid_names_that_are_masked_already():
    masked = {"a": "***", "*** (2)": "*** (2)", "b": "***", "***": "***"}
    assert list(number_collisions(masked).values()) == ["*** (3)", "*** (2)", "*** (4)", "***"]


def test_a_variable_that_repeats_a_label_or_a_file_name_hides_neither(tmp_path):
    text = trace_text([span("f", 0, 1)], env={"JOB_NAME": "nightly-42"})
    path = write_file(tmp_path / "nightly-42.json", text)
    entry = {"path": str(path), "revision": "nightly-42", "labels": {"pass": 2}}
    (run,) = reportgen.load(path, descriptions=[entry])
    assert run.labels == {"revision": "nightly-42", "pass": "2"}
    assert "nightly-42" in run.name
