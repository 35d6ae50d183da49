"""Tokens are put together at run time, so that no scanner flags this file."""

import base64
import random
import string
import uuid

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from dent8.core.secrets import find_secret

UPPER = string.ascii_uppercase + "234567"
HEX = "0123456789abcdef"


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


SECRETS = [
    ("an AWS access key", "AKIA" + noise(16, UPPER)),
    ("an AWS secret key", "AWS_SECRET_ACCESS_KEY=" + noise(40)),
    ("an AWS secret key", '"SecretAccessKey": "' + noise(40)),
    ("a GitHub token", "ghp_" + noise(36)),
    ("a GitHub token", "github_pat_" + noise(22) + "_" + noise(59)),
    ("a GitLab token", "glpat-" + noise(20)),
    ("a Slack token", "xoxb-" + noise(12, string.digits) + "-" + noise(24)),
    ("a Slack token", "xapp-1-" + noise(60)),
    ("a Slack webhook", f"https://hooks.slack.com/services/T{noise(8)}/B{noise(8)}/{noise(24)}"),
    ("a Discord webhook", f"/api/webhooks/{noise(18, string.digits)}/{noise(68)}"),
    ("a Stripe key", "sk_live_" + noise(24)),
    ("a Stripe webhook secret", "whsec_" + noise(32)),
    ("an Anthropic key", "sk-ant-api03-" + noise(95)),
    ("an OpenRouter key", "sk-or-v1-" + noise(64, HEX)),
    ("an OpenAI key", "sk-proj-" + noise(120)),
    ("an OpenAI key", "sk-" + noise(48)),
    ("a Groq key", "gsk_" + noise(52)),
    ("an xAI key", "xai-" + noise(80)),
    ("a Google API key", "AIza" + noise(35)),
    ("a Google client secret", "GOCSPX-" + noise(28)),
    ("a Google access token", "ya29." + noise(120)),
    ("an Azure storage key", "AccountKey=" + noise(86) + "=="),
    ("an npm token", "npm_" + noise(36)),
    ("a PyPI token", "pypi-AgE" + noise(150)),
    ("a Hugging Face token", "hf_" + noise(34)),
    ("a Docker Hub token", "dckr_pat_" + noise(27)),
    ("a DigitalOcean token", "dop_v1_" + noise(64, HEX)),
    ("a SendGrid key", f"SG.{noise(22)}.{noise(43)}"),
    ("a Shopify token", "shpat_" + noise(32, HEX)),
    ("a Vault token", "hvs." + noise(90)),
    ("an age private key", "AGE-SECRET-KEY-1" + noise(58, UPPER)),
    ("a dent8 token", "dent8_" + noise(40) + "-_a"),
    ("a Linear key", "lin_api_" + noise(40)),
    ("an Atlassian token", "ATATT3x" + noise(170)),
    ("a Notion token", "ntn_" + noise(46)),
    ("a Databricks token", "dapi" + noise(32, HEX)),
    ("a Grafana token", "glsa_" + noise(32)),
    ("a Sentry token", "sntryu_" + noise(64, HEX)),
    ("a Telegram bot token", f"{noise(10, string.digits)}:AA{noise(33)}"),
    ("a Postman key", f"PMAK-{noise(24, HEX)}-{noise(34, HEX)}"),
    ("a Doppler token", "dp.st.prd." + noise(43)),
    ("a Supabase token", "sbp_" + noise(40, HEX)),
    ("a Tailscale key", f"tskey-auth-{noise(12)}-{noise(32)}"),
    ("a Netlify token", "nfp_" + noise(36)),
    ("a Fly.io token", "fm2_" + noise(200)),
    ("a 1Password token", "ops_eyJ" + noise(250)),
    ("an Airtable token", f"pat{noise(14)}.{noise(64, HEX)}"),
    ("a Google refresh token", "1//0" + noise(99)),
    ("an Azure client secret", f"{noise(3)}8Q~{noise(34)}"),
    ("a New Relic key", "NRAK-" + noise(27, UPPER)),
    ("a Square token", "sq0atp-" + noise(22)),
    ("a Mailgun key", "key-" + noise(32, HEX)),
    ("a Mailchimp key", noise(32, HEX) + "-us14"),
    ("a Pulumi token", "pul-" + noise(40, HEX)),
    ("a RubyGems key", "rubygems_" + noise(48, HEX)),
    ("a LangSmith key", "lsv2_pt_" + noise(32, HEX)),
    ("a Terraform token", f"{noise(14)}.atlasv1.{noise(67)}"),
    ("an access token", "acme-" + noise(48)),
    ("an access token", "acme_live_" + noise(32)),
    ("a JSON Web Token", f"eyJ{noise(17)}.eyJ{noise(40)}.{noise(43)}"),
    ("a URL with a password", f"postgres://app:{noise(14)}@db.internal/shop"),
    ("a URL with a password", "https://ada:" + "Tr0ub-Passw0rd!" + "@git.internal"),
    ("a URL with a password", f"redis://:{noise(32, HEX)}@cache:6379"),
]


@pytest.mark.parametrize(("name", "token"), SECRETS, ids=[name for name, _ in SECRETS])
def test_a_secret_is_named_wherever_it_stands(name, token):
    for frame in ("{}", "Deploy with {}.", 'KEY="{}"', "密钥是{}。", '"one\\n{}"', "key\u200b{}"):
        assert find_secret(frame.format(token)) == name
    assert find_secret("\u200b".join(token)) == name


def test_a_placeholder_does_not_cover_for_the_token_after_it():
    assert find_secret(f"ghp_{'x' * 36} or ghp_{noise(36)}") == "a GitHub token"


@pytest.mark.parametrize(
    ("key", "form"),
    [
        (ed25519.Ed25519PrivateKey.generate(), forms.PrivateFormat.OpenSSH),
        (ed25519.Ed25519PrivateKey.generate(), forms.PrivateFormat.PKCS8),
        (ec.generate_private_key(ec.SECP256R1()), forms.PrivateFormat.TraditionalOpenSSL),
    ],
)
def test_a_private_key_is_found_however_its_lines_end(key, form):
    block = key.private_bytes(forms.Encoding.PEM, form, forms.NoEncryption()).decode()

    for ending in ("\n", "\r\n", "\\n", " ", "\n    "):
        assert find_secret(block.replace("\n", ending)) == "a private key"


@pytest.mark.parametrize(
    "text",
    [
        "Passwords are hashed with argon2; the secret key lives in the vault.",
        "postgres://user:password@localhost/shop",
        "postgres://app:MyPassword123@localhost",
        "postgres://postgres:postgres@db:5432",
        "amqp://shopper1:shopper1@queue",
        *(
            f"mysql://app:{password}@db"
            for password in ("${DB_PW}", "$DB_PW", "<pw-goes>", "********", "%(pw)s", "YOUR_TOKEN")
        ),
        "https://registry.example:8443/@scope/name",
        "http://localhost:3000?email=ada@example.com",
        "ssh://git@github.com:22/shop.git",
        "OPENAI_API_KEY=sk-...",
        "sk-ant-api03-" + "your-key-goes-in-this-place-right-here",
        "ghp_" + "x" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "task-" + noise(40, HEX),
        "dent8_a_long_function_name_of_forty_three_letters",
        "-----BEGIN " + "PRIVATE KEY-----\nMIIEvQIBADANBg...\n-----END PRIVATE KEY-----",
        "-----BEGIN PUBLIC KEY-----\n" + noise(64),
        "commit " + noise(40, HEX),
    ],
)
def test_placeholders_and_prose_pass(text):
    assert find_secret(text) is None


@pytest.mark.parametrize(
    ("password", "real"),
    [("qwhzkvmtrb", True), ("qwhzkvmtr", False), ("121312", False), ("121314", True)],
)
def test_a_password_in_a_url_is_real_if_it_is_long_or_varied_enough(password, real):
    assert bool(find_secret(f"://:{password}@h")) is real


PLACES = [
    "PGPASSWORD={} psql -h prod",
    "export DB_PASSWORD_PROD='{}'",
    "jdbc:postgresql://db/shop?user=app&password={}&ssl=true",
    "Server=db;User Id=sa;Password={};",
    "postgres://app:{}@db/shop",
    "app:{}@tcp(db:3306)/shop",
    '{{"user": "app", "password": "{}"}}',
    "db:\n  password: {}",
    "Password:\n{}",
    "- name: DB_PASSWORD\n  value: {}",
    "<password>{}</password>",
    'source.setPassword("{}")',
    'settings.put("password", "{}")',
    'get(url, auth=("ada", "{}"))',
    "machine api.shop.test login ada password {}",
    "db.internal:5432:shop:app:{}",
    "ALTER USER app IDENTIFIED BY '{}';",
    "deploy --password {}",
    "mysql -u root -p{} shop",
    "docker login -u ada -p {}",
    "echo {} | docker login --password-stdin",
    "redis-cli -h cache -a {}",
    "sqlcmd -U sa -P {}",
    "ldapsearch -x -w {}",
    "htpasswd -b users ada {}",
    "jdbc:oracle:thin:app/{}@db:1521/shop",
    "Sign in with ada@shop.test and {}",
    "curl -u ada:{} https://api.shop.test",
    "The password for the staging database is `{}`.",
    "{} is the password for the replica",
    "Staging credentials: ada / {}",
    "数据库密码是{}。",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_password_is_found_in_its_place_and_a_stand_in_there_is_not(place):
    for password in (noise(20), noise(32, HEX), "Harbor" + "2031!"):
        assert find_secret(place.format(password)), password
    for stand_in in ("$DB_PASS2", "${DB_PASS2}", "%DB_PASS2%", "<password>", "********", "test123"):
        assert find_secret(place.format(stand_in)) is None, stand_in


@pytest.mark.parametrize(
    "place",
    [
        "API_KEY={}",
        "curl -H 'Authorization: Bearer {}'",
        "X-Api-Key: {}",
        "Cookie: theme=dark; sessionid={}",
        "//registry.shop.test/:_authToken={}",
        "https://api.shop.test/orders?page=2&access_token={}",
        "https://{}@git.shop.test/shop.git",
        "Our API key for the weather service: {}",
    ],
)
def test_a_token_is_found_in_its_place_and_a_name_there_is_not(place):
    for token in (noise(32), noise(40, HEX)):
        assert find_secret(place.format(token)), token
    for name in ("${K8S_API_KEY}", "YOUR_ACCESS_TOKEN", "settings.S3_API_KEY", "~/.keys/shop2"):
        assert find_secret(place.format(name)) is None, name


@pytest.mark.parametrize("mark", "/[]{}<>?#@:$%")
def test_a_mark_that_was_not_encoded_does_not_hide_the_password_in_a_url(mark):
    assert find_secret(f"postgres://app:{noise(7)}{mark}{noise(9)}@db") == "a URL with a password"


def test_a_basic_header_is_judged_by_the_password_inside_it():
    def header(login):
        return "Authorization: Basic " + base64.b64encode(login.encode()).decode()

    assert find_secret(header(f"ada:{noise(12)}")) == "a password"
    assert find_secret(header("user:password")) is None
    assert find_secret("Basic authentication is off") is None


def test_noise_in_a_variable_is_a_secret_unless_its_name_or_shape_says_otherwise():
    assert find_secret(f"MAILER={noise(32)}") == "a key or token"
    for name in ("CLIENT_ID", "BUNDLE_SHA256", "PUBLIC_KEY", "CACHE_KEY", "next_page_token"):
        assert find_secret(f"{name}={noise(32)}") is None, name
    for value in (noise(40, HEX), uuid.UUID(noise(32, HEX)), f"price_{noise(24)}"):
        assert find_secret(f"RELEASE={value}") is None, value


@pytest.mark.parametrize(
    "text",
    [
        "docker://alpine:3.19.1@sha256:" + noise(64, HEX),
        "postgresql://shop:" + "shop123@localhost:5432/shop",
        "PASSWORD_FILE=/run/secrets/db2",
        "password_hash = '$2b$12$" + noise(53),
        "The signing key is SHA256:" + noise(43),
        "The password is base64-encoded.",
        "The password for staging is in 1Password",
        "password = form.cleaned_data['password1']",
        "DB_PASSWORD=\nDB_HOST=db2.internal",
        "docker run -p 8080:80 -u 1000:1000 shop",
    ],
)
def test_digests_settings_and_talk_of_passwords_pass(text):
    assert find_secret(text) is None


def test_a_subject_may_name_a_secret_but_not_give_it():
    assert find_secret("secret:prod-db2") is None
    assert find_secret(f"credential:{uuid.UUID(noise(32, HEX))}") is None
    assert find_secret(f"token:{noise(32)}") == "a key or token"
