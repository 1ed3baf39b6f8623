Transform: Longhaul
Parameters:
  Width: {Type: Number, Default: 2}
Conditions:
  IsHome: !Equals [!Ref AWS::Region, eu-west-1]
Metadata:
  Longhaul:
    Limits: {AWS::SSM::Parameter: !Ref Width, "AWS::Route53::*": 1}
Resources:
  Zone: {Type: AWS::Route53::HostedZone}
  Www: {Type: AWS::Route53::RecordSet, Properties: {HostedZoneId: !Ref Zone}}
  Mail: {Type: AWS::Route53::RecordSet, Condition: IsHome, Properties: {HostedZoneId: !Ref Zone}}
  Search:
    Type: Custom::Search
    Properties:
      ServiceToken: token
      Longhaul: {OnEvent: build-search, Timeouts: {Create: 4h}}
      Name: !Ref Colour
  Colour: {Type: AWS::SSM::Parameter}
  Flavour: {Type: AWS::SSM::Parameter, Condition: IsHome}
  Shape: {Type: AWS::SSM::Parameter}
  Size: {Type: AWS::SSM::Parameter}
  Weight: {Type: AWS::SSM::Parameter}
  Address: {Type: AWS::SSM::Parameter, Properties: {Value: !GetAtt Search.Host}}
