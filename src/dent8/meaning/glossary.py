"""Tells the model what the tools in a text are for.

A small model has not learnt their names. To it, "Use pnpm, never npm" is no nearer to "How do I
install packages?" than to the weather. So a text that names a tool is given a few words on its job.
Names that are also ordinary words, such as black and make, are left out.

Stored vectors depend on this table: after a change, raise `VERSION` in `vector_file.py`.
"""

import re

_MOST_JOBS = 2
_TOOLS = {
    "package manager, to install packages and dependencies": (
        "npm pnpm yarn npx pip pipx pipenv uv uvx conda bundler nuget homebrew"
    ),
    "test runner, to run tests": "pytest jest vitest mocha rspec junit phpunit tox cypress nextest",
    "linter, to check code style": "ruff eslint flake8 pylint clippy rubocop golangci biome",
    "code formatter": "gofmt rustfmt isort oxfmt",
    "type checker": "mypy pyright tsc",
    "build tool": "webpack vite esbuild gradle maven bazel cmake makefile turborepo",
    "database": "postgres postgresql mysql mariadb sqlite mongo mongodb dynamodb clickhouse",
    "database schema and migrations": "alembic prisma flyway liquibase sqlalchemy typeorm",
    "cache": "redis memcached valkey",
    "message queue": "kafka rabbitmq sqs nats",
    "containers": "docker podman dockerfile",
    "deployment infrastructure": "kubernetes k8s kubectl terraform ansible pulumi",
    "monitoring, metrics and errors": "grafana prometheus datadog opentelemetry",
    "command to search files": "grep ripgrep rg",
}
_JOBS = {name: job for job, names in _TOOLS.items() for name in names.split()}


def glossed(text: str) -> str:
    names = re.findall(r"[a-z0-9]+", text.lower())
    jobs = list(dict.fromkeys(_JOBS[name] for name in names if name in _JOBS))
    if not jobs:
        return text
    return f"{text} ({'; '.join(jobs[:_MOST_JOBS])})"
