Transform: Longhaul
Metadata:
  Longhaul:
    Roles: {Path: /jobs/, PermissionsBoundary: "arn:aws:iam::111122223333:policy/boundary"}
    Defaults:
      Custom::Seed:
        Job: lambda:Invoke
        Allow: ["arn:aws:lambda:eu-west-1:111122223333:function:seed"]
Resources:
  OnEvent:
    Type: AWS::Lambda::Function
    Properties: {Code: {ImageUri: migrate}, Role: "arn:aws:iam::111122223333:role/handler"}
  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties: {DefinitionString: "{}", RoleArn: "arn:aws:iam::111122223333:role/handler"}
  Migration:
    Type: Custom::Migration
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul: {OnEvent: !GetAtt OnEvent.Arn, Always: true, Rollback: skip}
  Index:
    Type: Custom::Index
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul: {StateMachine: !Ref Machine}
  Users:
    Type: Custom::Seed
    Properties: {ServiceToken: !ImportValue longhaul-ServiceToken, FunctionName: seed}
  Orders:
    Type: Custom::Seed
    Properties: {ServiceToken: !ImportValue longhaul-ServiceToken, FunctionName: seed}
  Backfill:
    Type: Custom::Backfill
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        Job: glue:StartJobRun
        Allow: ["arn:aws:glue:eu-west-1:111122223333:job/etl"]
        Timeouts: {Create: 8h, Delete: 2h}
        OncePer: !GetAtt Migration.Schema.Version
      JobName: etl
Outputs:
  Run: {Value: !GetAtt Backfill.JobRunId}
