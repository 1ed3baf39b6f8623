Transform:
  - AWS::Serverless-2016-10-31
Description: Holds a release for up to twelve hours, until a person approves it.
Parameters:
  Release:
    Type: String
  TopicArn:
    Type: String
    Description: An SNS topic that only approvers can read.
Resources:
  Ask:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handler
      Handler: ask.handler
      Runtime: python3.13
      Timeout: 60
      Policies:
        - Statement:
            - Effect: Allow
              Action: sns:Publish
              Resource:
                Ref: TopicArn
      Tags:
        longhaul: longhaul
  Approval:
    Type: Custom::Approval
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Callback:
          Fn::GetAtt:
            - Ask
            - Arn
        Timeouts:
          Create: 12h
          Update: 12h
        WaitHandle:
          Ref: ApprovalHandleABD4CE258278
        Expanded:
          Ready: true
      Release:
        Ref: Release
      TopicArn:
        Ref: TopicArn
  ApprovalHandleABD4CE258278:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Ask
  ApprovalWaitABD4CE258278:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Approval
    Properties:
      Handle:
        Ref: ApprovalHandleABD4CE258278
      Timeout: "43200"
  ApprovalReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Ready:
          Of: Approval
          Id:
            Ref: Approval
          Revision:
            Fn::GetAtt:
              - Approval
              - LonghaulRevision
    DependsOn:
      - ApprovalWaitABD4CE258278
Outputs:
  Approval:
    Value:
      Ref: ApprovalReady
