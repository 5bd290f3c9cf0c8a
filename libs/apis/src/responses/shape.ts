import { IsArray, IsBoolean, IsInt, IsNotEmpty, IsObject, IsOptional, IsString, Min } from 'class-validator';
import { BridgedShape } from '../bridge/shape.js';

/** The top level of a request. What is nested is checked as it is read. */
export class ResponsesShape extends BridgedShape {
  @IsOptional() @IsString() instructions?: string | null;
  @IsOptional() @IsNotEmpty() @IsString() previous_response_id?: string | null;
  @IsOptional() @IsBoolean() store?: boolean | null;
  @IsOptional() @IsBoolean() parallel_tool_calls?: boolean | null;
  @IsOptional() @Min(1) @IsInt() max_output_tokens?: number | null;
  @IsOptional() @Min(0) @IsInt() top_logprobs?: number | null;
  @IsOptional() @IsArray() include?: unknown[] | null;
  @IsOptional() @IsObject() metadata?: object | null;
}
