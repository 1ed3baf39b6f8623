Transform: Longhaul
Description: Runs a Glue job for each new day, and waits for it. There is no handler.

Parameters:
  Script: {Type: String, Description: "Where backfill.py is, as bucket/key"}
  Day: {Type: String, Default: "2026-01-01"}
  Seconds: {Type: Number, Default: 7200}

Resources:
  Backfill:
    Type: Custom::Backfill
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        Job: glue:StartJobRun
        Allow: [!Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:job/${Etl}"]
        Timeouts: {Create: 8h, Update: 8h}
      JobName: !Ref Etl
      Arguments: {"--day": !Ref Day, "--seconds": !Ref Seconds}

  Etl:
    Type: AWS::Glue::Job
    Properties:
      Role: !GetAtt EtlRole.Arn
      Command: {Name: pythonshell, PythonVersion: "3.9", ScriptLocation: !Sub "s3://${Script}"}
      MaxCapacity: 0.0625

  EtlRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: glue.amazonaws.com}}
      Policies:
        - PolicyName: run-the-script
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "arn:${AWS::Partition}:s3:::${Script}"}
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/aws-glue/*

Outputs:
  RunId:
    Value: !Ref Backfill
  SecondsTaken:
    Value: !GetAtt Backfill.ExecutionTime
