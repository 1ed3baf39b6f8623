"""Parts of the templates that have jobs."""

QUEUE = {
    "Start": {"Call": "sqs:CreateQueue"},
    "Id": "Start.QueueUrl",
    "Poll": {
        "Call": "sqs:GetQueueAttributes",
        "With": {"QueueUrl": "Id"},
        "Parameters": {"AttributeNames": ["All"]},
    },
    "Succeeded": "Poll.Attributes.QueueArn != null",
    "Data": {"Arn": "Poll.Attributes.QueueArn"},
    "Delete": {"Call": "sqs:DeleteQueue", "With": {"QueueUrl": "Id"}},
}

# The emulator runs the script on this machine, with its arguments in the environment.
WAIT_FOR_A_FILE = """
import os, time
while not os.path.exists(os.environ["until"]):
    time.sleep(0.5)
"""


def arn(service, resource, region="${AWS::Region}"):
    return {"Fn::Sub": f"arn:${{AWS::Partition}}:{service}:{region}:${{AWS::AccountId}}:{resource}"}
