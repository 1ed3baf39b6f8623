Transform: Longhaul
Parameters:
  Large: {Type: String, Default: "no"}
Conditions:
  IsLarge: !Equals [!Ref Large, "yes"]
Metadata:
  Owner: data
  Longhaul:
    Defaults:
      Custom::Table:
        OnEvent: !GetAtt Loader.Arn
        IsComplete: !GetAtt Loader.Arn
        Timeouts: !If [IsLarge, {Create: 9h}, {Create: 2h}]
        Throttle: {Group: tables, Rate: 2/s}
Resources:
  Loader: {Type: AWS::Lambda::Function}
  Machine: {Type: AWS::StepFunctions::StateMachine}
  Plain: {Type: Custom::Table, Properties: {ServiceToken: token}}
  Patient:
    Type: Custom::Table
    Properties:
      ServiceToken: token
      Longhaul: {Timeouts: {Update: 5h}, Throttle: {Burst: 4}}
  Stepped:
    Type: Custom::Table
    Properties:
      ServiceToken: token
      Longhaul: {StateMachine: !Ref Machine, Timeouts: !Ref AWS::NoValue}
  Foreign: {Type: Custom::Table, Properties: {ServiceToken: !GetAtt Loader.Arn}}
