Transform: Longhaul
Parameters:
  Password: {Type: String, NoEcho: true}
  Image: {Type: "AWS::SSM::Parameter::Value<String>", Default: /images/latest}
  Owner: {Type: String}
Metadata:
  Longhaul:
    Defaults:
      Custom::Job: {OnEvent: run-job, Timeouts: {Create: 2h, Update: 2h}}
Resources:
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: child.yaml}}
  Secret: {Type: Custom::Job, Properties: {ServiceToken: token, Input: !Ref Password}}
  Stored: {Type: Custom::Job, Properties: {ServiceToken: token, Input: !Ref Image}}
  Unset: {Type: Custom::Job, Properties: {ServiceToken: token, Input: !Ref Owner}}
  Dynamic: {Type: Custom::Job, Properties: {ServiceToken: token, Input: "{{resolve:ssm:/input}}"}}
  Nested: {Type: Custom::Job, Properties: {ServiceToken: token, Input: !GetAtt Child.Outputs.Id}}
  Unsalted: {Type: Custom::Job, Properties: {ServiceToken: token, Input: !ImportValue input}}
