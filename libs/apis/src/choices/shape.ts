import { IsBoolean, IsInt, IsObject, IsOptional, IsString, Max, Min } from 'class-validator';

const MAX_CHOICES = 1024;

export class ModelShape {
  @IsString()
  model!: string;
}

/** The fields of chat and completions requests that the gateway reads. The rest are the server's to check. */
export class GenerationShape extends ModelShape {
  @IsOptional()
  @IsBoolean()
  stream?: boolean | null;

  @IsOptional()
  @IsObject()
  stream_options?: object | null;

  @IsOptional()
  @Max(MAX_CHOICES)
  @Min(1)
  @IsInt()
  n?: number | null;

  @IsOptional()
  @IsInt()
  max_tokens?: number | null;

  @IsOptional()
  @IsString({ each: true, message: '$property must be a string or a list of strings' })
  stop?: string | string[] | null;
}
