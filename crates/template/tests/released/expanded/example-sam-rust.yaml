Transform:
  - AWS::Serverless-2016-10-31
Description: Waits for up to six hours until a server accepts connections.
Parameters:
  Address:
    Type: String
    Description: A host and a port, such as db.example.com:5432.
Resources:
  Handler:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: example-reachable
    Properties:
      CodeUri: .
      Handler: bootstrap
      Runtime: provided.al2023
      Timeout: 60
      Tags:
        longhaul: longhaul
  Server:
    Type: Custom::Reachable
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - Handler
            - Arn
        IsComplete:
          Fn::GetAtt:
            - Handler
            - Arn
        Timeouts:
          Create: 6h
          Update: 6h
        WaitHandle:
          Ref: ServerHandle8BC4059A7115
        Expanded:
          Ready: true
      Address:
        Ref: Address
  ServerHandle8BC4059A7115:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Handler
  ServerWait8BC4059A7115:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Server
    Properties:
      Handle:
        Ref: ServerHandle8BC4059A7115
      Timeout: "22800"
  ServerReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Longhaul:
        Ready:
          Of: Server
          Id:
            Ref: Server
          Revision:
            Fn::GetAtt:
              - Server
              - LonghaulRevision
          Attributes:
            - Ip
    DependsOn:
      - ServerWait8BC4059A7115
Outputs:
  Ip:
    Value:
      Fn::GetAtt:
        - ServerReady
        - Ip
