Transform: Longhaul
Parameters:
  Stage: {Type: String, Default: live}
  Zones: {Type: CommaDelimitedList, Default: "a, b"}
  Patience: {Type: String, Default: 3h}
Mappings:
  Sizes: {live: {Disk: 500, Engine: 1.10}}
Conditions:
  IsLive: !Equals [!Ref Stage, live]
Resources:
  Key: {Type: AWS::KMS::Key, Condition: IsLive}
  Network: {Type: AWS::EC2::VPC, Properties: {CidrBlock: 10.1.0.0/16}}
  Builder: {Type: AWS::Lambda::Function, Properties: {Tags: [{Key: team, Value: data}]}}
  Cluster:
    Type: Custom::Cluster
    DependsOn: Network
    DeletionPolicy: Retain
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        OnEvent: !GetAtt Builder.Arn
        Timeouts: {Create: 12h, Update: 6h}
        ReplaceOn: [Engine]
      Engine: !FindInMap [Sizes, !Ref Stage, Engine]
      Key: !If [IsLive, !Ref Key, !Ref AWS::NoValue]
      Zones: !Ref Zones
  Replica:
    Type: Custom::Replica
    Condition: IsLive
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      ServiceTimeout: 600
      Longhaul: {OnEvent: replicate, Timeouts: {Create: !Ref Patience}}
      Of: !GetAtt Cluster.Endpoint.Host
  Warmer:
    Type: Custom::Warmer
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul: {OnEvent: warm, IsComplete: is-warm, Optimistic: true}
  WarmerReady: {Type: AWS::SNS::Topic, Properties: {TopicName: !Ref Warmer}}
  Address:
    Type: AWS::SSM::Parameter
    DependsOn: [Cluster, Warmer]
    Properties:
      Type: String
      Value: !Sub "${Cluster.Endpoint.Host}:${Cluster.Endpoint.Port}/${Warmer.Path}"
Outputs:
  Cluster: {Value: !Ref Cluster}
  Warmer: {Value: !Ref Warmer}
  Replica: {Condition: IsLive, Value: !GetAtt Replica.Host}
