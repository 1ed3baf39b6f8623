Description: Lets a release bake, and rolls the stack back if an alarm is ringing afterwards.
Parameters:
  Release:
    Type: String
  AlarmName:
    Type: String
  BakeSeconds:
    Type: Number
    Default: 14400
Resources:
  Bake:
    Type: Custom::Bake
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        StateMachine:
          Ref: Machine
        Timeouts:
          Create: 5h
          Update: 5h
        WaitHandle:
          Ref: BakeHandleD46729726FA5
        Expanded:
          Ready: true
      Release:
        Ref: Release
      AlarmName:
        Ref: AlarmName
      Seconds:
        Ref: BakeSeconds
  BakeHandleD46729726FA5:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Machine
  BakeWaitD46729726FA5:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Bake
    Properties:
      Handle:
        Ref: BakeHandleD46729726FA5
      Timeout: "19200"
  BakeReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Ready:
          Of: Bake
          Id:
            Ref: Bake
          Revision:
            Fn::GetAtt:
              - Bake
              - LonghaulRevision
          Attributes:
            - Baked
    DependsOn:
      - BakeWaitD46729726FA5
  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      RoleArn:
        Fn::GetAtt:
          - Role
          - Arn
      Definition:
        QueryLanguage: JSONata
        StartAt: New release?
        States:
          New release?:
            Type: Choice
            Choices:
              - Condition: "{% $states.input.RequestType = 'Delete' or $states.input.Longhaul.IsRollback %}"
                Next: Done
            Default: Wait
          Wait:
            Type: Wait
            Seconds: "{% $number($states.input.ResourceProperties.Seconds) %}"
            Next: Read alarm
          Read alarm:
            Type: Task
            Resource:
              Fn::Sub: arn:${AWS::Partition}:states:::aws-sdk:cloudwatch:describeAlarms
            Arguments:
              AlarmNames:
                - "{% $states.input.ResourceProperties.AlarmName %}"
            Output:
              ResourceProperties: "{% $states.input.ResourceProperties %}"
              Alarms: "{% $states.result.MetricAlarms %}"
            Next: Healthy?
          Healthy?:
            Type: Choice
            Choices:
              - Condition: "{% $states.input.Alarms[0].StateValue = 'OK' %}"
                Next: Done
            Default: Unhealthy
          Unhealthy:
            Type: Fail
            Error: Unhealthy
            Cause: the alarm is not OK after the bake
          Done:
            Type: Pass
            Output:
              Data:
                Baked: "{% $states.input.ResourceProperties.Release %}"
            End: true
      Tags:
        - Key: longhaul
          Value: longhaul
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: states.amazonaws.com
      Policies:
        - PolicyName: read-alarms
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: cloudwatch:DescribeAlarms
                Resource: "*"
Outputs:
  Baked:
    Value:
      Fn::GetAtt:
        - BakeReady
        - Baked
