"""A job in Python, with a definition that must cross jsii unchanged."""

from aws_cdk import App, Duration, Stack
from longhaul_cdk import Job

app = App()
Job(
    Stack(app, "Jobs"),
    "Backfill",
    recipe="glue:StartJobRun",
    definition={"Stop": False, "Data": {"Seconds": "Poll.JobRun.ExecutionTime"}},
    parameters={"JobName": "etl", "Arguments": {"--day": "monday"}},
    allow=["arn:aws:glue:eu-west-1:111122223333:job/etl"],
    total_timeout=Duration.hours(8),
)
app.synth()
