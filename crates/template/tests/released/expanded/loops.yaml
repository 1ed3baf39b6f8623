Transform:
  - AWS::LanguageExtensions
Parameters:
  Readers:
    Type: CommaDelimitedList
    Default: ann,bob
Resources:
  Shardeast1:
    Type: Custom::Shard
    Properties:
      ServiceToken: token
      Longhaul:
        OnEvent: make-shard
        Timeouts:
          Create: 90m
        WaitHandle:
          Ref: Shardeast1Handle7788303A6EB8
        Expanded:
          Ready: true
      Name: east-1
      Label:
        Fn::Sub: ${AWS::StackName}-east-1
  Shardeast1Handle7788303A6EB8:
    Type: AWS::CloudFormation::WaitConditionHandle
  Shardeast1Wait7788303A6EB8:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Shardeast1
    Properties:
      Handle:
        Ref: Shardeast1Handle7788303A6EB8
      Timeout: "6600"
  Shardeast1Ready:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Shardeast1
          Id:
            Ref: Shardeast1
          Revision:
            Fn::GetAtt:
              - Shardeast1
              - LonghaulRevision
          Attributes:
            - Host
    DependsOn:
      - Shardeast1Wait7788303A6EB8
  Shardwest2:
    Type: Custom::Shard
    Properties:
      ServiceToken: token
      Longhaul:
        OnEvent: make-shard
        Timeouts:
          Create: 90m
        WaitHandle:
          Ref: Shardwest2HandleA719B2C8EBDF
        Expanded:
          Ready: true
      Name: west-2
      Label:
        Fn::Sub: ${AWS::StackName}-west-2
  Shardwest2HandleA719B2C8EBDF:
    Type: AWS::CloudFormation::WaitConditionHandle
  Shardwest2WaitA719B2C8EBDF:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Shardwest2
    Properties:
      Handle:
        Ref: Shardwest2HandleA719B2C8EBDF
      Timeout: "6600"
  Shardwest2Ready:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Shardwest2
          Id:
            Ref: Shardwest2
          Revision:
            Fn::GetAtt:
              - Shardwest2
              - LonghaulRevision
    DependsOn:
      - Shardwest2WaitA719B2C8EBDF
  Fn::ForEach::Grants:
    - Reader
    - Ref: Readers
    - Grant${Reader}:
        Type: AWS::SSM::Parameter
        DependsOn: Shardwest2Ready
        Properties:
          Value:
            Fn::GetAtt:
              - Shardeast1Ready
              - Host
