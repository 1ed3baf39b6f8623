import * as fs from 'node:fs';
import * as path from 'node:path';
import { IConstruct } from 'constructs';
import { errorAt } from './errors';

interface Parameter {
  readonly Default?: string | number;
  readonly AllowedValues?: Array<string | number>;
  readonly AllowedPattern?: string;
  readonly ConstraintDescription?: string;
}

interface Resource {
  readonly Condition?: string;
  readonly Properties?: { readonly Code?: { readonly S3Key?: string | { readonly 'Fn::Sub': string } } };
}

/** The parts of the backend's plain template that the construct works on. */
export interface Template {
  readonly Metadata?: unknown;
  readonly Conditions?: Record<string, unknown>;
  readonly Parameters: Record<string, Parameter>;
  readonly Resources: Record<string, Resource>;
  readonly Outputs?: Record<string, { readonly Condition?: string }>;
}

/** The folder that `make dist` writes: the one in this package, or one that the user names. */
export function findBundle(where: IConstruct, folder?: string): string {
  const candidates = folder === undefined ? [path.join(__dirname, '..', 'backend')] : [path.join(folder, 'backend'), folder];
  const found = candidates.find((candidate) => fs.existsSync(path.join(candidate, 'template.json')));
  if (found === undefined) {
    const cause = folder === undefined ? 'this package was built without the functions' : `bundlePath: ${folder} has no template.json`;
    throw errorAt(where, `${cause}; install the package that \`make dist\` builds, or set bundlePath to its folder`);
  }
  return path.resolve(found);
}

export function readTemplate(bundle: string): Template {
  return JSON.parse(fs.readFileSync(path.join(bundle, 'template.json'), 'utf8'));
}

/** The name of each function's zip, by logical ID. */
export function zipsOf(template: Template, architecture: string): Map<string, string> {
  const zips = new Map<string, string>();
  for (const [id, { Properties }] of Object.entries(template.Resources)) {
    const key = Properties?.Code?.S3Key;
    if (key !== undefined) {
      const text = typeof key === 'string' ? key : key['Fn::Sub'];
      zips.set(id, path.posix.basename(text).replace('${Architecture}', architecture));
    }
  }
  return zips;
}

/** What a parameter's value must be, if `value` is not that. */
export function constraintBrokenBy(parameter: Parameter, value: string | number): string | undefined {
  const { AllowedValues, AllowedPattern, ConstraintDescription } = parameter;
  if (AllowedValues && !AllowedValues.includes(value)) {
    return `must be one of ${AllowedValues.join(', ')}`;
  }
  const matches = AllowedPattern === undefined || new RegExp(`^(?:${AllowedPattern})$`).test(String(value));
  return matches ? undefined : (ConstraintDescription ?? `must match ${AllowedPattern}`);
}
