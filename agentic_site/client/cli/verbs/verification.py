from agentic_site.client.cli.output import table
from agentic_site.client.cli.procedures import show_procedure
from agentic_site.client.cli.prompts import show_run
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, listed, number, verb
from agentic_site.client.http import Api

VERIFICATION = arg("verification", "the verification's id", type=number)


@verb(TASK, *PAGED, show=table("id", "status", "created_at", "error"))
def list_(api: Api, options: Options) -> object:
    """List a task's verifications, newest first."""
    return listed(api, options, f"/tasks/{options.task}/verifications")


@verb(VERIFICATION, show=show_procedure)
def get(api: Api, options: Options) -> object:
    """Show each command's exit code, output and git tree."""
    return api.get(f"/verifications/{options.verification}")


@verb(VERIFICATION, show=show_procedure)
def stop(api: Api, options: Options) -> object:
    """Stop a verification."""
    return api.post(f"/verifications/{options.verification}/stop")


@verb(VERIFICATION, show=show_run)
def fix(api: Api, options: Options) -> object:
    """Send its failure to the agent, with the output."""
    return api.post(f"/verifications/{options.verification}/fix")
