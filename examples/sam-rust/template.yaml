Transform: [Longhaul, AWS::Serverless-2016-10-31]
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
      BuildProperties: {Binary: example-reachable}
    Properties:
      CodeUri: .
      Handler: bootstrap
      Runtime: provided.al2023
      Timeout: 60
      Tags: {longhaul: longhaul}

  Server:
    Type: Custom::Reachable
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        OnEvent: !GetAtt Handler.Arn
        IsComplete: !GetAtt Handler.Arn
        Timeouts: {Create: 6h, Update: 6h}
      Address: !Ref Address

Outputs:
  Ip:
    Value: !GetAtt Server.Ip
