"""An upgrade by `longhaul install`, while the old backend has an operation in hand."""

from harness.stacks import Stack
from support.handlers import Handler, deploy_handlers
from support.templates import get_att, long_running, ref, transformed

STATEFUL = ("Table", "Bucket", "StartFunction", "StateMachine", "CallbackFunctionUrl")


def upgrade_in_mid_operation(backend, install, expand_as_before=lambda template: template):
    """`install()` upgrades `backend`, and returns what it printed."""
    cloud = backend.cloud
    handler = Handler(backend, deploy_handlers(backend), backend.name)

    def definition(size, **outputs):
        db = handler.resource(**long_running(Size=size))
        db["Properties"]["ServiceToken"] = {"Fn::ImportValue": f"{backend.name}-ServiceToken"}
        return transformed(Db=db, outputs={"Endpoint": get_att("Db", "Endpoint")} | outputs)

    def state():
        (described,) = cloud.client("cloudformation").describe_stacks(StackName=backend.name)[
            "Stacks"
        ]
        parameters = {p["ParameterKey"]: p["ParameterValue"] for p in described["Parameters"]}
        outputs = {k: v for k, v in backend.stack.outputs.items() if k != "Version"}
        return parameters | outputs | {f"{r}Id": backend.stack.physical_id(r) for r in STATEFUL}

    def code():
        describe = cloud.client("lambda").get_function_configuration
        names = map(backend.function, ("start", "poll", "signal"))
        return {describe(FunctionName=name)["CodeSha256"] for name in names}

    handler.hold("Create")
    stack = Stack(cloud, f"{backend.name}-user").create(expand_as_before(definition("small")))
    stack.wait_until("Db", "CREATE_COMPLETE")
    state_before, code_before = state(), code()

    printed = install()
    assert state_before.items() <= state().items()
    assert code().isdisjoint(code_before)
    assert not [event for event in backend.stack.events if event.status.startswith("DELETE")]
    assert stack.status == "CREATE_IN_PROGRESS"

    handler.release()
    assert stack.expect("CREATE_COMPLETE").outputs == {"Endpoint": "small.example"}
    # Without the new output there may be nothing to update, which CloudFormation refuses.
    stack.update(definition("small", Id=ref("Db"))).expect("UPDATE_COMPLETE")
    assert stack.outputs == {"Endpoint": "small.example", "Id": "db-1"}
    stack.update(definition("large")).expect("UPDATE_COMPLETE")
    stack.delete().expect("DELETE_COMPLETE")
    assert handler.history() == [("Create", None), ("Update", "db-1"), ("Delete", "db-1")]
    return printed
