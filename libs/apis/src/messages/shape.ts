import { ArrayNotEmpty, IsArray, IsOptional, IsString } from 'class-validator';
import { BridgedShape } from '../bridge/shape.js';

/** The top level of a request. What is nested is checked as it is read. */
export class MessagesShape extends BridgedShape {
  @ArrayNotEmpty() @IsArray() messages!: unknown[];
  @IsOptional() @IsString({ each: true }) @IsArray() stop_sequences?: string[] | null;
}
