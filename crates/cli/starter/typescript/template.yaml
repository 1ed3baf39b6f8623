Transform: [Longhaul, AWS::Serverless-2016-10-31]

Globals:
  Function:
    Runtime: nodejs24.x
    Timeout: 60
    # Lets the backend call these functions, also for the Delete of a resource that you remove.
    Tags: {longhaul: longhaul}

Resources:
  Thing:
    Type: Custom::Thing
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        OnEvent: !GetAtt OnEvent.Arn
        IsComplete: !GetAtt IsComplete.Arn
        Timeouts: {Create: 2h, Update: 2h}
      Size: small

  OnEvent:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: esbuild, BuildProperties: {EntryPoints: [thing.ts]}}
    Properties: {CodeUri: handlers, Handler: thing.onEvent}

  IsComplete:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: esbuild, BuildProperties: {EntryPoints: [thing.ts]}}
    Properties: {CodeUri: handlers, Handler: thing.isComplete}

Outputs:
  Endpoint:
    Value: !GetAtt Thing.Endpoint
