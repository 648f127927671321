/** For commands, which may not import `domain`. */
export { fileFields, takesFiles } from '../domain/files/fields.ts';
export { describeFile } from '../domain/files/file.ts';
export { refsIn, showFiles } from '../domain/files/references.ts';
