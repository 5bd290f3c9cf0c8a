import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

/** It names the format: base64url of the nonce, the tag and the text under AES-256-GCM. */
const PREFIX = 'tt1.';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Makes and reads `encrypted_content`, so that any replica with the same secret can restore reasoning. */
export class Seal {
  private derived: Buffer | undefined;

  constructor(private readonly secret: string) {}

  close(text: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, nonce);
    const sealed = [cipher.update(text, 'utf8'), cipher.final()];
    return PREFIX + Buffer.concat([nonce, cipher.getAuthTag(), ...sealed]).toString('base64url');
  }

  /** `undefined` unless this secret sealed it and it is unchanged. */
  open(sealed: string): string | undefined {
    if (!sealed.startsWith(PREFIX)) return undefined;
    const bytes = Buffer.from(sealed.slice(PREFIX.length), 'base64url');
    try {
      const decipher = createDecipheriv(CIPHER, this.key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  /** The secret may be the master key, so it is never used as it is. */
  private get key(): Buffer {
    return (this.derived ??= createHmac('sha256', this.secret).update('telltale reasoning seal').digest());
  }
}
