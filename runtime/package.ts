// For the command line, which does not import services.
export { inPackage, PACKAGE } from '../services/package.ts';
