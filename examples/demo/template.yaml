AWSTemplateFormatVersion: "2010-09-09"
Transform: [Longhaul, AWS::Serverless-2016-10-31]
Description: A warehouse that takes longer to build than CloudFormation waits

Parameters:
  Size:
    Description: There is no room for a colossal one, but that comes out late.
    Type: String
    AllowedValues: [small, large, colossal]
    Default: small

Globals:
  Function:
    Runtime: python3.13
    Timeout: 30
    Tags: {longhaul: longhaul}

Resources:
  Warehouse:
    Type: Custom::Warehouse
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      ServiceTimeout: 15 # Stands in for the hour. A real template leaves it out.
      Longhaul:
        OnEvent: !GetAtt OnEvent.Arn
        IsComplete: !GetAtt IsComplete.Arn
        Timeouts: {Create: 12h, Update: 12h, Delete: 50s}
        Polling: {NoWait: 0, Interval: 4s}
      Size: !Ref Size

  # It reads a value that is known only when the job ends, so it waits for that.
  Consumer:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: !GetAtt Warehouse.Endpoint

  OnEvent:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handlers
      Handler: warehouse.on_event

  IsComplete:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handlers
      Handler: warehouse.is_complete

Outputs:
  Endpoint:
    Value: !GetAtt Warehouse.Endpoint
