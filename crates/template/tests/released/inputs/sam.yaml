Transform: [Longhaul, AWS::Serverless-2016-10-31]
Globals:
  Function: {Runtime: python3.12, Handler: index.main}
Metadata:
  Longhaul:
    Limits: {AWS::Serverless::Function: 1}
Resources:
  Files: {Type: AWS::S3::Bucket}
  Jobs: {Type: AWS::SQS::Queue}
  Migrate:
    Type: AWS::Serverless::Function
    Connectors:
      MayRead: {Properties: {Destination: {Id: Files}, Permissions: [Read]}}
    Properties: {CodeUri: "s3://code/migrate.zip", AutoPublishAlias: live}
  Serve:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://code/serve.zip
      Environment: {Variables: {SCHEMA: !GetAtt Schema.Version}}
      Events: {Get: {Type: Api, Properties: {Path: /, Method: get}}}
  MaySend:
    Type: AWS::Serverless::Connector
    Properties: {Source: {Id: Migrate}, Destination: {Id: Jobs}, Permissions: [Write]}
  Schema:
    Type: Custom::Schema
    DependsOn: MaySend
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul: {OnEvent: !Ref Migrate.Alias, Timeouts: {Create: 2h, Update: 2h}}
      Role: !GetAtt MigrateRole.Arn
