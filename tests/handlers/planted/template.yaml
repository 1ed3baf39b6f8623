Transform: [Longhaul, AWS::Serverless-2016-10-31]
Parameters:
  Runtime: {Type: String, Default: python3.13}
  Timeout: {Type: String, Default: 8h}
Globals:
  Function: {Runtime: !Ref Runtime, CodeUri: ., Timeout: 60}
Resources:
  Db:
    Type: Custom::Db
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul:
        OnEvent: !GetAtt OnEvent.Arn
        IsComplete: !Ref IsComplete
        OnCancel: !Sub ${OnCancel.Arn}
        Timeouts: {Create: !Ref Timeout, Update: !Ref Timeout}
      Size: 1
      Engine: a
  OnEvent:
    Type: AWS::Serverless::Function
    Properties: {Handler: db.on_event}
  IsComplete:
    Type: AWS::Serverless::Function
    Properties: {Handler: db.is_complete}
  OnCancel:
    Type: AWS::Serverless::Function
    Properties: {Handler: db.on_cancel}
Outputs:
  Endpoint: {Value: !GetAtt Db.Endpoint}
