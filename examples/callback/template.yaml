Transform: [Longhaul, AWS::Serverless-2016-10-31]
Description: Holds a release for up to twelve hours, until a person approves it.

Parameters:
  Release: {Type: String}
  TopicArn:
    Type: String
    Description: An SNS topic that only approvers can read.

Resources:
  Ask:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handler
      Handler: ask.handler
      Tags: {longhaul: longhaul}
      Runtime: python3.13
      Timeout: 60
      Policies:
        - Statement:
            - {Effect: Allow, Action: sns:Publish, Resource: !Ref TopicArn}

  Approval:
    Type: Custom::Approval
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        Callback: !GetAtt Ask.Arn
        Timeouts: {Create: 12h, Update: 12h}
      Release: !Ref Release
      TopicArn: !Ref TopicArn

Outputs:
  Approval:
    Value: !Ref Approval
