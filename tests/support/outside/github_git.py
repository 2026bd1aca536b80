"""The real bare repository behind a project on the GitHub stand-in."""

import tempfile

from tests.support.repositories import git


class Hosted:
    def __init__(self, path, parent):
        self.path, self.parent, self._mergeable = path, parent, {}
        self.default_branch = git(path, "symbolic-ref", "--short", "HEAD")

    def branches(self):
        listed = git(self.path, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    def take(self, source, commit, ref):
        git(self.path, "fetch", "--quiet", "--no-tags", source, f"+{commit}:{ref}")

    def has(self, commit, base):
        return git(self.path, "merge-base", commit, base, check=False) == commit

    def is_mergeable(self, base, head):
        if (base, head) not in self._mergeable:  # A clean merge prints only its tree.
            said = git(self.path, "merge-tree", "--write-tree", base, head, check=False)
            self._mergeable[base, head] = len(said.splitlines()) == 1
        return self._mergeable[base, head]

    def merge(self, pull, method):
        """Make the commits on the base branch, and return its new tip."""
        base, head, number = pull["base"]["ref"], pull["head"]["sha"], pull["number"]
        with tempfile.TemporaryDirectory() as clone:
            git(clone, "clone", "--quiet", "--shared", "--branch", base, self.path, ".")
            if method == "squash":
                git(clone, "merge", "--squash", head)
                git(clone, "commit", "--allow-empty", "-m", f"{pull['title']} (#{number})")
            elif method == "merge":
                git(clone, "merge", "--no-ff", "-m", f"Merge pull request #{number} from {pull['head']['ref']}", head)
            else:  # GitHub always makes new commits, as their committer.
                git(clone, "-c", "user.name=GitHub", "rebase", "--force-rebase", base, head)
            git(self.path, "fetch", "--quiet", "--no-tags", clone, f"HEAD:refs/heads/{base}")
            return git(clone, "rev-parse", "HEAD")
