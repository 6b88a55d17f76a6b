"""Write the course's public address into the README and the notebooks. It uploads nothing."""

import argparse
import re
import shutil
import subprocess

from .course import address, lessons, sealed
from .course.address import Address

README = lessons.ROOT / "README.md"


def _readme(published: Address) -> str:
    clone = f"To get a clone: `git clone --branch {published.tag} {published.url}`"
    blocks = {
        "badges": published.badges(lessons.sources()[0]),
        "links": "\n\n".join(filter(None, [published.colab_links(), clone])),
    }
    text = README.read_text(encoding="utf-8")
    for name, block in blocks.items():
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        text, found = re.subn(f"{start}.*{end}", f"{start}\n{block}\n{end}", text, flags=re.DOTALL)
        if not found:
            raise ValueError(f"README.md needs the lines {start} and {end}. Put them back.")
    return text


def _taken(tag: str) -> bool:
    """Whether this clone has a tag or a branch of that name, to which the links would lead."""
    if not shutil.which("git") or not (lessons.ROOT / ".git").exists():
        return False
    command = ["git", "show-ref", "--quiet", f"refs/tags/{tag}", f"refs/heads/{tag}"]
    return subprocess.call(command, cwd=lessons.ROOT) == 0


def publish(published: Address) -> None:
    """Nothing is written until every file has been worked out."""
    if _taken(published.tag):
        raise ValueError(f"{published.tag} is already a tag or a branch here. Choose a new tag.")
    texts = {README: _readme(published), address.FILE: published.as_json()}
    chosen = lessons.sources()
    found = sealed.originals(map(lessons.learner_path, chosen), [*map(lessons.solved_path, chosen)])
    for lesson in chosen:
        for path in (lessons.learner_path(lesson), lessons.solved_path(lesson)):
            published.stamp(found[path]["cells"], lesson)
    for path, notebook in found.items():
        sealed.write(notebook, path)
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py publish", description=__doc__)
    parser.add_argument("address", help="such as https://github.com/OWNER/REPOSITORY")
    parser.add_argument("tag", help="the git tag that learners will get, such as v1.0")
    arguments = parser.parse_args()
    try:
        published = Address(arguments.address.strip().rstrip("/"), arguments.tag)
        publish(published)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    if not published.github:
        print("Colab opens notebooks only from GitHub, so there are no Colab links.")
    print(
        "Wrote the README, the notebooks and published.json. The links will work after you have "
        "pushed the tag:",
        "git add published.json",
        f'git commit --all -m "Publish {published.tag}"',
        f"git tag {published.tag}",
        f"git push {published.url} HEAD:refs/heads/main {published.tag}",
        sep="\n  ",
    )


if __name__ == "__main__":
    main()
