"""What the course tells a JupyterHub and Kaggle. Neither is run here."""

import re

import pytest

from tests.support import ROOT


@pytest.fixture
def values():
    yaml = pytest.importorskip("yaml")
    page = (ROOT / "docs/instructors.md").read_text("utf-8")
    (example,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    return yaml.safe_load(example)


def test_the_hub_example_opens_and_imports_the_copy_that_it_pulls(values):
    user, home = values["singleuser"], values["hub"]["config"]["Spawner"]["notebook_dir"]
    command = user["lifecycleHooks"]["postStart"]["exec"]["command"][-1]
    folder = re.match(r"gitpuller ADDRESS main (\S+)", command)[1]
    assert user["extraEnv"]["PYTHONPATH"] == folder
    opened = user["defaultUrl"].replace("/lab/tree", home)
    assert (ROOT / opened.removeprefix(f"{folder}/")).is_file()


def test_the_hub_example_admits_only_listed_users_and_only_over_https(values):
    config, https = values["hub"]["config"], values["proxy"]["https"]

    assert config["JupyterHub"]["authenticator_class"] == "github"
    github = config["GitHubOAuthenticator"]
    assert github["client_id"] and github["client_secret"] and github["allowed_users"]
    assert not any(section.get("allow_all") for section in config.values())

    assert https["enabled"] is True and https["letsencrypt"]["contactEmail"]
    (host,) = https["hosts"]
    assert github["oauth_callback_url"] == f"https://{host}/hub/oauth_callback"


@pytest.mark.parametrize(
    ("number", "accelerator", "gpu"),
    [("09", "none", False), ("02", "nvidiaTeslaT4", True), ("08", "tpuV5e8", False)],
)
def test_a_notebook_asks_kaggle_for_its_accelerator_and_the_internet(number, accelerator, gpu):
    pytest.importorskip("jupytext")
    from tools.course import lessons, notebooks

    (lesson,) = lessons.sources(number)
    asked = notebooks.generate(lesson, solved=False).metadata.kaggle
    assert asked == {"accelerator": accelerator, "isGpuEnabled": gpu, "isInternetEnabled": True}
