import shutil

import pytest

from items.references import github_repository_of

pytestmark = pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")

CONFIG = """
Host work
  HostName github.com
Host gh-*
  HostName ssh.github.com
  Port 443
Host corp
  HostName git.acme.example
Match originalhost slow exec "sleep 5"
  HostName github.com
"""


@pytest.fixture
def calls(settings, tmp_path, db):
    """The arguments of each call of the real ssh. It ignores $HOME, so a wrapper names its configuration."""
    (tmp_path / "config").write_text(CONFIG)
    (log := tmp_path / "calls").touch()
    (wrapper := tmp_path / "ssh").write_text(
        f'#!/bin/sh\necho "$*" >> "{log}"\nexec {shutil.which("ssh")} -F "{tmp_path}/config" "$@"\n'
    )
    wrapper.chmod(0o700)
    settings.ENVIRONMENT["PATH"] = str(tmp_path)
    return lambda: log.read_text().splitlines()


def test_an_alias_of_github_counts_and_is_looked_up_once(calls):
    remotes = ["git@work:acme/shop.git", "work:acme/shop", "ssh://git@gh-work/acme/shop", "ssh://work:22/acme/shop/"]

    assert {github_repository_of(each) for each in remotes} == {"acme/shop"}
    assert calls() == ["-G -- work", "-G -- gh-work"]


def test_an_alias_counts_only_for_the_configured_github(calls, settings):
    remotes = ["corp:acme/shop", "work:acme/shop"]
    assert list(map(github_repository_of, remotes)) == ["", "acme/shop"]

    settings.ENVIRONMENT["AGENTIC_GITHUB_API_URL"] = "https://git.acme.example/api/v3"

    assert list(map(github_repository_of, remotes)) == ["acme/shop", ""]


@pytest.mark.parametrize(
    "remote", ["https://work/acme/shop", "work/acme/shop", "-Fconfig:acme/shop", "ssh://-v/acme/shop", "a;b:acme/shop"]
)
def test_ssh_is_not_asked_about_what_is_no_ssh_host(calls, remote):
    assert (github_repository_of(remote), calls()) == ("", [])


def test_a_configuration_that_hangs_is_given_up_on(calls):
    assert [github_repository_of("slow:acme/shop") for _ in range(2)] == ["", ""]
    assert len(calls()) == 1
