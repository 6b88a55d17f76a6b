"""What the course tells a JupyterHub and Kaggle. Neither is run here."""

import re

import pytest

from tests.support import ROOT


def test_the_hub_example_admits_only_listed_users_and_only_over_https():
    yaml = pytest.importorskip("yaml")
    page = (ROOT / "docs/instructors.md").read_text("utf-8")
    (example,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    values = yaml.safe_load(example)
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
