"""Submodules, and other repositories inside a worktree. Git's tree of the work holds only their commit ids.

An agent can write their config from its sandbox, so git is never let run what that names.
"""
