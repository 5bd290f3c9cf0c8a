import { ValidateBy } from 'class-validator';
import type { Fields } from '#core';
import type { Scalar } from '../source/written.js';

export type SectionClass = new () => object;

/** A kind of value: how it is read, checked and described. */
export interface Kind {
  /** Finishes the sentence "expected …". */
  expected: string;
  schema: Fields;
  accepts(value: unknown): boolean;
  /** The value that a scalar stands for. Absent if no scalar will do. */
  read?(scalar: Scalar): unknown;
  /** A better message than "expected …", where there is one. */
  explain?(value: unknown): string | undefined;
  /** What a word that it refuses was probably meant to be. */
  suggest?(word: string): string | undefined;
  /** No message may repeat it. */
  secret?: boolean;
  /** What it is made of, if it is a list, a mapping of like values, or a section. */
  item?: Kind;
  entry?: Kind;
  section?: SectionClass;
}

export interface SettingOptions {
  required?: boolean;
  /** What an empty value means, if not "use the default": a mistake, itself, or that the whole section is off. */
  empty?: 'refused' | 'kept' | 'turns_section_off';
  /** What holds when it is not set, if the class has no value for that. */
  otherwise?: string;
}

export interface SettingInfo extends SettingOptions {
  kind: Kind;
  description: string;
}

const SECTIONS = new Map<unknown, Map<string, SettingInfo>>();

/** Declares a setting once, for the loader, class-validator, the JSON Schema and the manual. */
export function Setting(kind: Kind, description: string, options: SettingOptions = {}): PropertyDecorator {
  const validate = (value: unknown): boolean => (value === undefined ? !options.required : kind.accepts(value));
  return (prototype, name) => {
    const settings = SECTIONS.get(prototype.constructor) ?? new Map<string, SettingInfo>();
    SECTIONS.set(prototype.constructor, settings.set(String(name), { kind, description, ...options }));
    ValidateBy({ name: 'setting', validator: { validate } })(prototype, name);
  };
}

export function Required(kind: Kind, description: string, options: SettingOptions = {}): PropertyDecorator {
  return Setting(kind, description, { ...options, required: true });
}

/** Its own, and then those that it inherits. */
export function settingsOf(section: SectionClass): ReadonlyMap<string, SettingInfo> {
  return new Map([section, Object.getPrototypeOf(section)].flatMap((each) => [...(SECTIONS.get(each) ?? [])]));
}
