export { Backend } from './backend';
export { BackendStack, BackendStackProps } from './backend-stack';
export { Job } from './job';
export { JobProps } from './job-props';
export { Limits, LimitsProps } from './limits';
export { Rate } from './rate';
export { Provider } from './provider';
export { ProviderProps } from './provider-props';
export { Adopt, OperationOptions, ResourceOptions, Rollback, Throttle, Timeouts } from './options';
