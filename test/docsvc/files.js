import { strToU8, zipSync } from 'fflate';
import { degrees, PDFDocument, StandardFonts } from 'pdf-lib';
import { parseUpload } from '../../services/docsvc/parse.ts';

export const read = (id, content, contentType) => parseUpload({ id, bytes: Buffer.from(content), contentType });
export const linesOf = ({ text }) => text.split('\n').filter(Boolean);

/** Each page is a list of `[text, x, y, size, angle]`, drawn in that order. */
export async function pdf(...pages) {
  const document = await PDFDocument.create();
  const font = await document.embedFont(StandardFonts.Helvetica);
  for (const texts of pages) {
    const page = document.addPage();
    for (const [text, x, y, size = 10, angle = 0] of texts) {
      page.drawText(text, { x, y, size, font, rotate: degrees(angle) });
    }
  }
  return document.save();
}

/** `parts` holds the XML inside `styles`, `numbering`, `footnotes` or `header`. */
export function docx(body, parts = {}) {
  const xml = (root, inside) => strToU8(`<w:${root} xmlns:w="urn:word">${inside}</w:${root}>`);
  const links = Object.keys(parts).map((name) => `<w:Relationship Type="urn:word/${name}" Target="${name}.xml"/>`);
  return zipSync({
    'word/document.xml': xml('document', `<w:body>${body}</w:body>`),
    'word/_rels/document.xml.rels': xml('Relationships', links.join('')),
    ...Object.fromEntries(Object.entries(parts).map(([name, inside]) => [`word/${name}.xml`, xml(name, inside)])),
  });
}

export const run = (text, settings = '') => `<w:r><w:rPr>${settings}</w:rPr><w:t>${text}</w:t></w:r>`;
export const paragraph = (inside, settings = '') => `<w:p><w:pPr>${settings}</w:pPr>${inside}</w:p>`;
