Parameters:
  Stage:
    Type: String
    Default: live
  Zones:
    Type: CommaDelimitedList
    Default: a, b
  Patience:
    Type: String
    Default: 3h
Mappings:
  Sizes:
    live:
      Disk: 500
      Engine: 1.10
Conditions:
  IsLive:
    Fn::Equals:
      - Ref: Stage
      - live
Resources:
  Key:
    Type: AWS::KMS::Key
    Condition: IsLive
  Network:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.1.0.0/16
  Builder:
    Type: AWS::Lambda::Function
    Properties:
      Tags:
        - Key: team
          Value: data
        - Key: longhaul
          Value: longhaul
  Cluster:
    Type: Custom::Cluster
    DependsOn: Network
    DeletionPolicy: Retain
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - Builder
            - Arn
        Timeouts:
          Create: 12h
          Update: 6h
        ReplaceOn:
          - Engine
        WaitHandle:
          Ref: ClusterHandleF97BEBC7F5F4
        Expanded:
          Ready: true
      Engine:
        Fn::FindInMap:
          - Sizes
          - Ref: Stage
          - Engine
      Key:
        Fn::If:
          - IsLive
          - Ref: Key
          - Ref: AWS::NoValue
      Zones:
        Ref: Zones
  ClusterHandleF97BEBC7F5F4:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Builder
      - Network
    Metadata:
      Longhaul:
        After:
          Key:
            Fn::If:
              - IsLive
              - Ref: Key
              - ""
  ClusterWaitF97BEBC7F5F4:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Cluster
    Properties:
      Handle:
        Ref: ClusterHandleF97BEBC7F5F4
      Timeout: "43200"
  ClusterReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Ready:
          Of: Cluster
          Id:
            Ref: Cluster
          Revision:
            Fn::GetAtt:
              - Cluster
              - LonghaulRevision
          Attributes:
            - Endpoint.Host
            - Endpoint.Port
    DependsOn:
      - ClusterWaitF97BEBC7F5F4
  Replica:
    Type: Custom::Replica
    Condition: IsLive
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 600
      Longhaul:
        OnEvent: replicate
        Timeouts:
          Create:
            Ref: Patience
        WaitHandle:
          Ref: ReplicaHandle4BC4F6D0D50C
        Expanded:
          Ready: true
      Of:
        Fn::GetAtt:
          - ClusterReady
          - Endpoint.Host
  ReplicaHandle4BC4F6D0D50C:
    Type: AWS::CloudFormation::WaitConditionHandle
    Condition: IsLive
    DependsOn:
      - ClusterReady
  ReplicaWait4BC4F6D0D50C:
    Type: AWS::CloudFormation::WaitCondition
    Condition: IsLive
    DependsOn:
      - Replica
    Properties:
      Handle:
        Ref: ReplicaHandle4BC4F6D0D50C
      Timeout: "43200"
  ReplicaReady:
    Type: Custom::LonghaulReady
    Condition: IsLive
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 600
      Longhaul:
        Ready:
          Of: Replica
          Id:
            Ref: Replica
          Revision:
            Fn::GetAtt:
              - Replica
              - LonghaulRevision
          Attributes:
            - Host
    DependsOn:
      - ReplicaWait4BC4F6D0D50C
  Warmer:
    Type: Custom::Warmer
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        OnEvent: warm
        IsComplete: is-warm
        Optimistic: true
        WaitHandle:
          Ref: WarmerHandleC8F3F377C4B9
        Expanded:
          Ready: true
  WarmerHandleC8F3F377C4B9:
    Type: AWS::CloudFormation::WaitConditionHandle
  WarmerWaitC8F3F377C4B9:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Warmer
    Properties:
      Handle:
        Ref: WarmerHandleC8F3F377C4B9
      Timeout: "2400"
  Warmer57AF4924Ready:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Ready:
          Of: Warmer
          Id:
            Ref: Warmer
          Revision:
            Fn::GetAtt:
              - Warmer
              - LonghaulRevision
          Attributes:
            - Path
    DependsOn:
      - WarmerWaitC8F3F377C4B9
  WarmerReady:
    Type: AWS::SNS::Topic
    Properties:
      TopicName:
        Ref: Warmer
  Address:
    Type: AWS::SSM::Parameter
    DependsOn:
      - ClusterReady
      - Warmer
    Properties:
      Type: String
      Value:
        Fn::Sub: ${ClusterReady.Endpoint.Host}:${ClusterReady.Endpoint.Port}/${Warmer57AF4924Ready.Path}
Outputs:
  Cluster:
    Value:
      Ref: ClusterReady
  Warmer:
    Value:
      Ref: Warmer57AF4924Ready
  Replica:
    Condition: IsLive
    Value:
      Fn::GetAtt:
        - ReplicaReady
        - Host
