Transform:
  - AWS::Serverless-2016-10-31
Globals:
  Function:
    Runtime: python3.12
    Handler: index.main
Resources:
  Files:
    Type: AWS::S3::Bucket
  Jobs:
    Type: AWS::SQS::Queue
  Migrate:
    Type: AWS::Serverless::Function
    Connectors:
      MayRead:
        Properties:
          Destination:
            Id: Files
          Permissions:
            - Read
    Properties:
      CodeUri: s3://code/migrate.zip
      AutoPublishAlias: live
      Tags:
        longhaul: longhaul
  Serve:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://code/serve.zip
      Environment:
        Variables:
          SCHEMA:
            Fn::GetAtt:
              - SchemaReady
              - Version
      Events:
        Get:
          Type: Api
          Properties:
            Path: /
            Method: get
    DependsOn:
      - Migrate
  MaySend:
    Type: AWS::Serverless::Connector
    Properties:
      Source:
        Id: Migrate
      Destination:
        Id: Jobs
      Permissions:
        - Write
  Schema:
    Type: Custom::Schema
    DependsOn: MaySend
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        OnEvent:
          Ref: Migrate.Alias
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: SchemaHandle658925454F71
        Expanded:
          Ready: true
      Role:
        Fn::GetAtt:
          - MigrateRole
          - Arn
  SchemaHandle658925454F71:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - MaySend
    Metadata:
      Longhaul:
        After:
          Migrate.Alias:
            Ref: Migrate.Alias
          MigrateRole:
            Ref: MigrateRole
  SchemaWait658925454F71:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Schema
    Properties:
      Handle:
        Ref: SchemaHandle658925454F71
      Timeout: "8400"
  SchemaReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Ready:
          Of: Schema
          Id:
            Ref: Schema
          Revision:
            Fn::GetAtt:
              - Schema
              - LonghaulRevision
          Attributes:
            - Version
    DependsOn:
      - SchemaWait658925454F71
