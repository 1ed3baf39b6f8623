Transform: [Longhaul, AWS::LanguageExtensions]
Parameters:
  Readers: {Type: CommaDelimitedList, Default: "ann,bob"}
Resources:
  Fn::ForEach::Shards:
    - Name
    - [east-1, west-2]
    - Shard&{Name}:
        Type: Custom::Shard
        Properties:
          ServiceToken: token
          Longhaul: {OnEvent: make-shard, Timeouts: {Create: 90m}}
          Name: !Ref Name
          Label: !Sub "${AWS::StackName}-${Name}"
  Fn::ForEach::Grants:
    - Reader
    - !Ref Readers
    - Grant${Reader}:
        Type: AWS::SSM::Parameter
        DependsOn: Shardwest2
        Properties: {Value: !GetAtt Shardeast1.Host}
