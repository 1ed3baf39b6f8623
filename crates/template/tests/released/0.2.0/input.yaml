Transform: Longhaul
Resources:
  Network:
    Type: AWS::SSM::Parameter
    Properties: {Type: String, Value: net}
  Db:
    Type: Custom::Db
    DependsOn: Network
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        OnEvent: make
        IsComplete: check
        OnCancel: stop
        Rollback: hold
        Timeouts: {Create: 1d, Update: 3h, Delete: 2h}
      Size: small
  Backfill:
    Type: Custom::Backfill
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        Job: glue:StartJobRun
        Allow: ["arn:aws:glue:eu-west-1:111122223333:job/etl"]
        Timeouts: {Create: 8h, Update: 8h}
      JobName: etl
      Arguments: {"--endpoint": !GetAtt Db.Endpoint}
Outputs:
  Run: {Value: !GetAtt Backfill.JobRunId}
