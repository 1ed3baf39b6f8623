Transform: Longhaul
Description: Lets a release bake, and rolls the stack back if an alarm is ringing afterwards.

Parameters:
  Release: {Type: String}
  AlarmName: {Type: String}
  BakeSeconds: {Type: Number, Default: 14400}

Resources:
  Bake:
    Type: Custom::Bake
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        StateMachine: !Ref Machine
        Timeouts: {Create: 5h, Update: 5h}
      Release: !Ref Release
      AlarmName: !Ref AlarmName
      Seconds: !Ref BakeSeconds

  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      RoleArn: !GetAtt Role.Arn
      Tags: [{Key: longhaul, Value: longhaul}]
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
            Resource: !Sub arn:${AWS::Partition}:states:::aws-sdk:cloudwatch:describeAlarms
            Arguments:
              AlarmNames: ["{% $states.input.ResourceProperties.AlarmName %}"]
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
              Data: {Baked: "{% $states.input.ResourceProperties.Release %}"}
            End: true

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: states.amazonaws.com}}
      Policies:
        - PolicyName: read-alarms
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: cloudwatch:DescribeAlarms, Resource: "*"}

Outputs:
  Baked:
    Value: !GetAtt Bake.Baked
